/* Fan-out over chat on datagrams, in raw frames, through libyodel's state machine. */
#include <stdlib.h>

#include "client/client.h"
#include "tests/bench/datagram_chat.h"
#include "tests/bench/run.h"

struct member {
	struct connection connection;
	struct client client;
};

static struct client *client_of(struct connection *connection)
{
	return &container_of(connection, struct member, connection)->client;
}

/* What finds the device full is lost, and the link repairs it. */
static void send_datagram(struct client *client, struct bytes head, struct bytes body)
{
	struct connection *connection = &container_of(client, struct member, client)->connection;
	size_t len = head.len + body.len;
	uint8_t *payload;

	if (len > raw_payload_max(connection->raw)) {
		connection_fail(connection, "a frame cannot hold a datagram of %zu bytes", len);
		return;
	}
	if (raw_send(connection->raw, connection->index, len, 1, &payload))
		bytes_copy(bytes_copy(payload, head), body);
}

static void fill_random(struct client *client UNUSED, void *bytes, size_t len)
{
	arc4random_buf(bytes, len);
}

static size_t take_room_frames(struct link *link, struct bytes frames)
{
	struct connection *connection = &container_of(link, struct member, client.link)->connection;
	struct cursor cursor = cursor_over(frames);
	struct wire_frame frame;

	while (wire_take_frame(&cursor, &frame)) {
		if (frame.type == WIRE_MESSAGE)
			connection_received(connection, frame.body);
		else if (frame.type != WIRE_FROM)
			connection_fail(connection, "a member got a frame of type %#x", frame.type);
	}
	return frames.len;
}

/* A member has one room, and a payload names its sender and its place. So once it has joined, its
 * frames skip the client's search for a subscription and its events, which would double its cost.
 */
static void take_over_frames(struct link *link)
{
	static struct link_ops member_ops;

	member_ops = *link->setup.ops;
	member_ops.deliver = take_room_frames;
	link->setup.ops = &member_ops;
}

static void take_train(struct connection *connection, const struct bytes *payloads, unsigned count)
{
	bool was_ready = connection->is_ready;

	for (unsigned i = 0; i < count; i++)
		client_receive(client_of(connection), payloads[i], connection->run->now_ns);
	if (connection->receives && connection->is_ready && !was_ready)
		take_over_frames(&client_of(connection)->link);
}

static void advance(struct connection *connection)
{
	uint64_t now_ns = connection->run->now_ns, due_ns;

	client_advance(client_of(connection), now_ns);
	due_ns = client_deadline_ns(client_of(connection));
	connection_set_timer(connection, due_ns == NEVER ? NEVER : MAX(due_ns, now_ns) - now_ns);
}

static void open_member(struct connection *connection)
{
	static const struct client_ops ops = { .send = send_datagram, .random = fill_random };
	struct yodel_options options = datagram_chat_options(connection);
	struct client *client = client_of(connection);
	struct error error;
	int failure;

	options.datagram_bytes = (uint32_t)raw_payload_max(connection->raw);
	if (client_init(client, &ops, &options, &error)) {
		client->state = CLIENT_CLOSED;
		connection_fail(connection, "%s", error.text);
		return;
	}
	failure = connection->receives ? client_join(client, connection->plan->room,
						     &(struct yodel_join_options){ 0 })
				       : 0;
	if (failure)
		connection_fail(connection, "cannot join: %s", strerror(-failure));
	advance(connection);
}

static void close_member(struct connection *connection)
{
	client_close(client_of(connection));
}

static int publish_one(struct connection *connection, struct bytes message, uint64_t sequence)
{
	return client_publish(client_of(connection), connection->plan->room, message, sequence,
			      &(struct yodel_publish_options){ 0 });
}

static uint64_t publish(struct connection *connection, uint64_t first, uint64_t count)
{
	datagram_chat_publish(connection, first, count, publish_one);
	advance(connection);
	return count;
}

const struct protocol raw_chat = {
	.workload = WORKLOAD_FANOUT,
	.schemes = { "udp" },
	.connection_size = sizeof(struct member),
	.keeps_order = true,
	.open = open_member,
	.close = close_member,
	.send = publish,
	.receive = take_train,
	.process = advance,
};
