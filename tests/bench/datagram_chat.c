/* Fan-out over chat on datagrams, through libyodel. */
#include "tests/bench/datagram_chat.h"

#include <sys/epoll.h>

#include "tests/bench/payload.h"

struct member {
	struct connection connection;
	struct yodel *yodel;
};

static struct member *member_of(struct connection *connection)
{
	return container_of(connection, struct member, connection);
}

static void on_event(void *context, const struct yodel_event *event)
{
	struct connection *connection = context;

	if (event->type == YODEL_MESSAGE) {
		if (!connection->raw)
			connection_note_arrival(connection);
		connection_received(connection, bytes_of(event->data, event->len));
	} else if (event->type == (connection->receives ? YODEL_JOINED : YODEL_CONNECTED)) {
		connection_ready(connection);
	} else if (event->reason && event->reason != YODEL_REASON_CANCELLED) {
		connection_fail(connection, "%s", event->text);
	}
}

struct yodel_options datagram_chat_options(struct connection *connection)
{
	return (struct yodel_options){
		.size = sizeof(struct yodel_options),
		.handler = on_event,
		.context = connection,
		.queue_bytes = SIZE_MAX, /* the window is the limit */
		.flags = connection->plan->uses_fec ? YODEL_OPEN_FEC : 0,
	};
}

static void process(struct connection *connection)
{
	struct yodel *yodel = member_of(connection)->yodel;

	yodel_process(yodel);
	connection_set_timer(connection, (uint64_t)yodel_timeout_ns(yodel));
}

static void open_member(struct connection *connection)
{
	const struct plan *plan = connection->plan;
	const struct yodel_options options = datagram_chat_options(connection);
	struct error error;
	struct yodel *yodel = yodel_open(plan->url_text, &options, error.text, sizeof(error.text));
	int failure;

	member_of(connection)->yodel = yodel;
	if (!yodel) {
		connection_fail(connection, "%s", error.text);
		return;
	}
	failure = connection->receives ? yodel_join(yodel, plan->room, NULL) : 0;
	if (failure)
		connection_fail(connection, "cannot join: %s", strerror(-failure));
	connection_watch(connection, yodel_fd(yodel), EPOLLIN);
	process(connection);
}

static void close_member(struct connection *connection)
{
	yodel_close(member_of(connection)->yodel);
}

void datagram_chat_publish(struct connection *connection, uint64_t first, uint64_t count,
			   int (*publish_one)(struct connection *connection, struct bytes message,
					      uint64_t sequence))
{
	static uint8_t payload[PAYLOAD_MAX];
	const struct bytes message = bytes_of(payload, connection->plan->size_bytes);

	for (uint64_t sequence = first; sequence < first + count; sequence++) {
		int failure;

		connection_fill(connection, sequence, payload);
		failure = publish_one(connection, message, sequence);
		if (failure)
			connection_fail(connection, "cannot publish: %s", strerror(-failure));
	}
}

static int publish_on_socket(struct connection *connection, struct bytes message, uint64_t sequence)
{
	return yodel_publish(member_of(connection)->yodel, connection->plan->room, message.data,
			     message.len, sequence, NULL);
}

static uint64_t publish(struct connection *connection, uint64_t first, uint64_t count)
{
	datagram_chat_publish(connection, first, count, publish_on_socket);
	/* They leave at the end of this turn, packed with any more that it makes room for. */
	connection_set_timer(connection, 0);
	return count;
}

const struct protocol datagram_chat = {
	.workload = WORKLOAD_FANOUT,
	.schemes = { "udp" },
	.connection_size = sizeof(struct member),
	.keeps_order = true,
	.open = open_member,
	.close = close_member,
	.send = publish,
	.process = process,
};
