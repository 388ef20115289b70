#include "tests/bench/core/clients.h"

#include <err.h>
#include <stdlib.h>

#include "uring/connection.h"

#define PAYLOAD_BYTES 64
#define FRAME_MAX 128
#define ROOM_DIGITS 7
/* A prime above CLIENTS_MAX, so that its multiples visit every client once. */
#define SCATTER UINT64_C(2654435761)

struct client {
	struct stream stream;
	uint32_t room;
	uint32_t frames_heard;
};

static struct {
	struct host *host;
	const struct listener *listener;
	struct pool pool; /* the subscribers, then the publisher */
	uint32_t subscribers, room_size;
	struct client *publisher;
	uint32_t published;
	uint32_t *published_in; /* for each room */
} clients;

static void put_room(struct writer *out, uint32_t room)
{
	char digits[ROOM_DIGITS + 1] = "";

	for (unsigned i = ROOM_DIGITS; i--; room /= 10)
		digits[i] = (char)('0' + room % 10);
	writer_text(out, "$12\r\nroom.");
	writer_text(out, digits);
	writer_text(out, "\r\n");
}

/* The room and the payload of its `number`th message, counted from 1. */
static void put_message(struct writer *out, uint32_t room, uint32_t number)
{
	uint32_t payload[PAYLOAD_BYTES / sizeof(uint32_t)] = { room, number };

	put_room(out, room);
	writer_text(out, "$64\r\n");
	writer_put(out, bytes_of(payload, sizeof(payload)));
	writer_text(out, "\r\n");
}

static void put_next_frame(struct writer *out, const struct client *client)
{
	if (client == clients.publisher) {
		writer_text(out, ":");
		writer_decimal(out, clients.room_size);
		writer_text(out, "\r\n");
	} else if (client->frames_heard == 0) {
		writer_text(out, "*3\r\n$9\r\nsubscribe\r\n");
		put_room(out, client->room);
		writer_text(out, ":1\r\n");
	} else {
		writer_text(out, "*3\r\n$7\r\nmessage\r\n");
		put_message(out, client->room, client->frames_heard);
	}
}

/* Members of a room are mostly due the same frame, so checking adds little to a delivery. */
static struct bytes next_frame(const struct client *client)
{
	static uint8_t space[FRAME_MAX];
	static struct writer frame;
	static uint32_t room, frames_heard;

	if (!frame.len || room != client->room || frames_heard != client->frames_heard) {
		room = client->room;
		frames_heard = client->frames_heard;
		frame = writer_over(space, sizeof(space));
		put_next_frame(&frame, client);
	}
	return writer_bytes(&frame);
}

/* A span of output always ends where a frame does. */
static void hear(struct client *client, struct bytes heard)
{
	for (; heard.len; client->frames_heard++) {
		struct bytes due = next_frame(client);

		if (heard.len < due.len || memcmp(heard.data, due.data, due.len) != 0)
			errx(1, "frame %u of client %u is wrong: %.*s", client->frames_heard,
			     pool_index(&clients.pool, client), (int)heard.len, heard.data);
		heard = bytes_after(heard, due.len);
	}
}

static void flush_client(struct session *session)
{
	struct client *client = container_of(session, struct client, stream.session);
	struct iovec front;

	while (stream_gather(&client->stream, &front, 1)) {
		hear(client, bytes_of(front.iov_base, front.iov_len));
		stream_sent(&client->stream, front.iov_len);
	}
	if (stream_is_finished(&client->stream))
		stream_destroy(&client->stream);
}

static void connect_client(struct shard *shard, struct client *client, uint32_t room)
{
	static const struct transport transport = { .flush = flush_client,
						    .resume = stream_resume,
						    .review = stream_review };

	client->room = room;
	if (!stream_open(&client->stream, shard, &transport, clients.listener,
			 &(struct endpoint){ 0 }, &(struct writer){ 0 }))
		errx(1, "client %u was turned away", pool_index(&clients.pool, client));
}

static const struct listener *find_resp_listener(const struct config *config)
{
	for (unsigned i = 0; i < config->listener_count; i++)
		if (config->listeners[i].service == &services[SERVICE_RESP])
			return &config->listeners[i];
	errx(1, "there is no listener for Redis clients");
}

/* Each takes the room of an engine's connection, so that the memory is that of a real one. */
void clients_init(struct host *host, uint32_t subscribers, uint32_t room_size)
{
	size_t counts_bytes = subscribers / room_size * sizeof(uint32_t);

	_Static_assert(sizeof(struct client) <= sizeof(struct connection), "a client fits");
	clients.host = host;
	clients.listener = find_resp_listener(host->config);
	clients.subscribers = subscribers;
	clients.room_size = room_size;
	clients.published_in = malloc(counts_bytes);
	if (!clients.published_in ||
	    pool_init(&clients.pool, sizeof(struct connection), subscribers + 1))
		errx(1, "no memory for %u clients", subscribers);
	explicit_bzero(clients.published_in, counts_bytes); /* resident before any phase */
	clients.publisher = pool_at(&clients.pool, subscribers);
	connect_client(host->hub->shards[0], clients.publisher, UINT32_MAX);
	host_begin_phase(host);
}

/* Calls `act` for each subscriber, in a turn of its worker. */
static void for_each_subscriber(void (*act)(struct shard *shard, uint32_t number), uint64_t stride)
{
	unsigned workers = clients.host->hub->shard_count;
	uint32_t each = clients.subscribers / workers;

	for (unsigned worker = 0; worker < workers; worker++) {
		for (uint32_t first = 0; first < each; first += BURST) {
			struct shard *shard = host_begin_turn(clients.host, worker);

			for (uint32_t i = first; i < MIN(first + BURST, each); i++)
				act(shard, (uint32_t)(i * stride % each) * workers + worker);
			host_end_turn(clients.host, shard);
			host_settle(clients.host);
		}
	}
}

static void connect_subscriber(struct shard *shard, uint32_t number)
{
	connect_client(shard, pool_at(&clients.pool, number), number / clients.room_size);
}

void clients_connect(void)
{
	for_each_subscriber(connect_subscriber, 1);
}

static void subscribe(struct shard *shard UNUSED, uint32_t number)
{
	struct client *client = pool_at(&clients.pool, number);
	uint8_t space[FRAME_MAX];
	struct writer request = writer_over(space, sizeof(space));

	writer_text(&request, "*2\r\n$9\r\nSUBSCRIBE\r\n");
	put_room(&request, client->room);
	stream_received(&client->stream, writer_bytes(&request));
}

void clients_subscribe(void)
{
	for_each_subscriber(subscribe, 1);
}

void clients_publish(const uint32_t *rooms, unsigned count)
{
	uint8_t space[BURST * FRAME_MAX];
	struct writer requests = writer_over(space, sizeof(space));
	struct shard *shard;

	for (unsigned i = 0; i < count; i++) {
		writer_text(&requests, "*3\r\n$7\r\nPUBLISH\r\n");
		put_message(&requests, rooms[i], ++clients.published_in[rooms[i]]);
	}
	clients.published += count;
	shard = host_begin_turn(clients.host, 0);
	stream_received(&clients.publisher->stream, writer_bytes(&requests));
	host_end_input(clients.host, shard);
}

static void check_count(const struct client *client, uint32_t due)
{
	if (client->frames_heard != due)
		errx(1, "client %u heard %u frames of %u", pool_index(&clients.pool, client),
		     client->frames_heard, due);
}

static void hang_up(struct shard *shard UNUSED, uint32_t number)
{
	stream_ended(&((struct client *)pool_at(&clients.pool, number))->stream);
}

void clients_hang_up(void)
{
	check_count(clients.publisher, clients.published);
	for (uint32_t i = 0; i < clients.subscribers; i++) {
		const struct client *client = pool_at(&clients.pool, i);

		check_count(client, 1 + clients.published_in[client->room]);
	}
	stream_ended(&clients.publisher->stream);
	for_each_subscriber(hang_up, SCATTER);
}
