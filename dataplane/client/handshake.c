/* One attempt to connect: from the first hello to a session that has its link. */
#include <stdlib.h>

#include "client/parts.h"
#include "proto/datagram/wire_session.h"

/* A burst ends its group early, so this only bounds the overhead of a busy link, at a quarter. */
#define PARITY_GROUP 4
#define HANDSHAKE_REPEAT_MIN_NS (100 * NS_PER_MS)

static struct client *client_of(struct link *link)
{
	return container_of(link, struct client, link);
}

static void send_for_link(struct link *link, struct bytes head, struct bytes body)
{
	struct client *client = client_of(link);

	client->sent_ns = client->now_ns;
	client->ops->send(client, head, body);
}

static size_t deliver(struct link *link, struct bytes frames)
{
	return frames_take(client_of(link), frames);
}

static void deliver_loose(struct link *link, struct bytes frames)
{
	frames_take_loose(client_of(link), frames);
}

static void *alloc_for_link(struct link *link UNUSED, size_t size)
{
	return malloc(size);
}

static void free_for_link(struct link *link UNUSED, void *memory)
{
	free(memory);
}

static const struct link_ops link_ops = {
	.send = send_for_link,
	.deliver = deliver,
	.deliver_loose = deliver_loose,
	.alloc = alloc_for_link,
	.free = free_for_link,
};

void handshake_send(struct client *client)
{
	const struct wire_connect connect = {
		.nonce = client->nonce,
		.name = bytes_of_text(client->token[0] ? "" : client->name),
		.token = bytes_of_text(client->token),
		.datagram_bytes = (uint16_t)client->options.datagram_bytes,
		.parity_group = client->options.flags & YODEL_OPEN_FEC ? PARITY_GROUP : 0,
	};
	uint8_t datagram[WIRE_DATAGRAM_DEFAULT];
	struct writer out = writer_over(datagram, sizeof(datagram));

	if (client->state == CLIENT_AWAITING_COOKIE)
		wire_put_hello(&out, &client->nonce);
	else
		wire_put_connect(&out, &client->id, &connect);
	client_send(client, &out);
	/* The wait grows slowly, for about a dozen tries in an attempt of the default length. */
	client->retry_ns = client->now_ns +
			   MAX(HANDSHAKE_REPEAT_MIN_NS, (client->now_ns - client->began_ns) / 4);
}

void handshake_begin(struct client *client)
{
	client->ops->random(client, &client->nonce, sizeof(client->nonce));
	client->id = client->nonce;
	client->state = CLIENT_AWAITING_COOKIE;
	client->began_ns = client->now_ns;
	handshake_send(client);
}

void handshake_take_cookie(struct client *client, struct bytes body)
{
	struct wire_id id;

	if (client->state != CLIENT_AWAITING_COOKIE || !wire_parse_cookie(body, &id))
		return;
	client->id = id;
	client->state = CLIENT_AWAITING_WELCOME;
	handshake_send(client);
}

void handshake_take_welcome(struct client *client, struct bytes body)
{
	struct wire_welcome welcome;
	char name[UINT8_MAX + 1];

	if (client->state != CLIENT_AWAITING_WELCOME || !wire_parse_welcome(body, &welcome))
		return;
	link_init(&client->link, &(struct link_setup){ .ops = &link_ops,
						       .id = client->id,
						       .parity_group = welcome.parity_group,
						       .datagram_bytes = welcome.datagram_bytes });
	client->state = CLIENT_CONNECTED;
	client->message_max = MIN(welcome.message_bytes, wire_message_max(welcome.datagram_bytes));
	client->timeout_ns = welcome.timeout_ms * NS_PER_MS;
	client->began_ns = client->sent_ns = client->now_ns;
	client->destination = (struct destination){ 0 };
	client->origin = (struct origin){ 0 };
	copy_text(name, sizeof(name), welcome.name);
	client_emit(client, &(struct yodel_event){ .type = YODEL_CONNECTED,
						   .name = name,
						   .len = client->message_max });
}
