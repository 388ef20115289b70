#include "tests/unit/support/rig.h"

#include <stdlib.h>

#include "proto/services.h"
#include "tests/unit/support/unit.h"

#define STREAMS_MAX 65536
#define SETTLE_TURNS_MAX 1000000

static const struct settings default_settings = {
	.message_bytes = MIB,
	.backlog_bytes = 8 * MIB,
	.memory_bytes = GIB,
	.credit_bytes = 256 * KIB,
	.connections = 1000000,
	.rooms = 1000000,
	.patterns = 100000,
	.session_rooms = 10000,
	.memberships = 4000000,
	.files = 10000,
	.idle_ns = 600 * NS_PER_S,
	.request_ns = 30 * NS_PER_S,
	.heartbeat_ns = 25 * NS_PER_S,
	.datagram_bytes = 1200,
	.datagram_timeout_ns = 30 * NS_PER_S,
	.history_bytes = 256 * MIB,
	.last_value_bytes = 64 * MIB,
	.room_defaults = { 100, 600 * NS_PER_S, DELIVERY_ALL },
};

static void add_listener(struct rig *rig, enum rig_listener index, enum service_id service,
			 enum listener_kind kind, uint16_t port)
{
	rig->listeners[index] = (struct listener){
		.index = index,
		.url = "rig",
		.service = &services[service],
		.kind = kind,
		.anonymous = ANONYMOUS_ALL,
		.endpoint.port = port,
	};
}

static void send_datagram(struct outlet *outlet, const struct flow *flow, struct bytes head,
			  struct bytes body)
{
	static uint8_t payload[64 * KIB];
	struct rig *rig = container_of(outlet, struct rig, outlet);

	assert_true(head.len + body.len <= sizeof(payload));
	bytes_copy(bytes_copy(payload, head), body);
	if (rig->on_datagram)
		rig->on_datagram(
			rig, &(struct datagram){ *flow, bytes_of(payload, head.len + body.len) });
}

void rig_init(struct rig *rig)
{
	*rig = (struct rig){
		.settings = default_settings,
		.secrets.first_epoch = 1000,
		.now_ns = 1000 * NS_PER_S,
		.boot_wall_s = RIG_START_WALL_S - 1000,
		.outlet.send = send_datagram,
	};
	for (size_t i = 0; i < sizeof(rig->secrets.hash_key); i++)
		rig->secrets.hash_key[i] = (uint8_t)(i * i * 131 + i * 17 + 7);
	add_listener(rig, RIG_ECHO_TCP, SERVICE_ECHO, LISTENER_TCP, 9000);
	add_listener(rig, RIG_ECHO_UDP, SERVICE_ECHO, LISTENER_UDP, 9001);
	add_listener(rig, RIG_CHAT_TCP, SERVICE_CHAT, LISTENER_TCP, 9002);
	add_listener(rig, RIG_CHAT_UDP, SERVICE_CHAT, LISTENER_UDP, 9002);
	add_listener(rig, RIG_RESP_TCP, SERVICE_RESP, LISTENER_TCP, 6380);
	add_listener(rig, RIG_HTTP_TCP, SERVICE_HTTP, LISTENER_TCP, 9080);
}

void rig_start(struct rig *rig, unsigned workers)
{
	struct error error;

	rig->hub = hub_new(&(struct hub_setup){
		.settings = &rig->settings,
		.listeners = rig->listeners,
		.listener_count = RIG_LISTENERS,
		.shard_count = workers,
		.secrets = rig->secrets,
		.keyring = rig->keyring,
		.uplink = rig->uplink,
		.now_ns = rig->now_ns,
	});
	assert_non_null(rig->hub);
	assert_int_equal(pool_init(&rig->streams, sizeof(struct rig_stream), STREAMS_MAX), 0);
	for (unsigned i = 0; i < workers; i++) {
		rig->hub->shards[i]->outlet = &rig->outlet;
		assert_int_equal(services_start(rig->hub->shards[i], &error), 0);
	}
}

void rig_end_sessions(struct rig *rig)
{
	rig->on_datagram = NULL;
	for (unsigned i = 0; i < rig->hub->shard_count; i++)
		list_for_each (node, &rig_shard(rig, i)->sessions)
			session_abort(container_of(node, struct session, in_shard));
	rig_settle(rig);
}

void rig_stop(struct rig *rig)
{
	rig_end_sessions(rig);
	for (unsigned i = 0; i < rig->hub->shard_count; i++) {
		struct shard *shard = rig_shard(rig, i);

		services_stop(shard);
		assert_int_equal(shard->memory.held, 0);
		assert_int_equal(shard->in_flight, 0);
		assert_int_equal(shard->audiences.count, 0);
	}
	assert_int_equal(rig->hub->usage.sessions, 0);
	assert_int_equal(rig->hub->usage.patterns, 0);
	for (uint32_t i = 0; i < rig->streams.touched; i++)
		free(((struct rig_stream *)pool_at(&rig->streams, i))->received);
	pool_destroy(&rig->streams);
	hub_free(rig->hub);
	rig->hub = NULL;
}

int rig_set_up(void **state)
{
	static struct rig rig;

	rig_init(&rig);
	*state = &rig;
	return 0;
}

int rig_tear_down(void **state)
{
	struct rig *rig = *state;

	if (rig->hub)
		rig_stop(rig);
	return 0;
}

struct shard *rig_shard(struct rig *rig, unsigned worker)
{
	shard_begin_turn(rig->hub->shards[worker], rig->now_ns,
			 rig->boot_wall_s + (int64_t)(rig->now_ns / NS_PER_S));
	return rig->hub->shards[worker];
}

bool rig_turn(struct rig *rig, unsigned worker)
{
	return shard_end_turn(rig_shard(rig, worker));
}

static uint64_t next_turn_ns(struct rig *rig)
{
	uint64_t next_ns = NEVER;

	for (unsigned i = 0; i < rig->hub->shard_count; i++)
		next_ns = MIN(next_ns, shard_next_turn_ns(rig_shard(rig, i)));
	return next_ns;
}

void rig_settle(struct rig *rig)
{
	for (unsigned turns = 0; turns == 0 || next_turn_ns(rig) <= rig->now_ns; turns++) {
		assert_true(turns < SETTLE_TURNS_MAX);
		for (unsigned i = 0; i < rig->hub->shard_count; i++)
			rig_turn(rig, i);
	}
}

void rig_advance(struct rig *rig, uint64_t ns)
{
	uint64_t end_ns = rig->now_ns + ns;

	for (rig_settle(rig); rig->now_ns < end_ns; rig_settle(rig))
		rig->now_ns = MIN(end_ns, next_turn_ns(rig));
}

uint64_t rig_counter(const struct rig *rig, enum counter counter)
{
	uint64_t total = 0;

	for (unsigned i = 0; i < rig->hub->shard_count; i++)
		total += counter_read(&rig->hub->shards[i]->counters, counter);
	return total;
}

void rig_receive(struct rig_stream *stream, struct bytes bytes)
{
	stream->received = realloc(stream->received, stream->received_len + bytes.len + 1);
	assert_non_null(stream->received);
	*bytes_copy(stream->received + stream->received_len, bytes) = '\0';
	stream->received_len += bytes.len;
}

/* The client hangs up once it has read all that a closing stream had to say. */
static void flush_stream(struct session *session)
{
	struct rig_stream *stream = container_of(session, struct rig_stream, stream.session);
	struct iovec front;

	while (stream->window && stream_gather(&stream->stream, &front, 1)) {
		size_t count = MIN(front.iov_len, stream->window);

		rig_receive(stream, bytes_of(front.iov_base, count));
		if (stream->window != SIZE_MAX)
			stream->window -= count;
		stream_sent(&stream->stream, count);
	}
	if (stream->lingers && session->state == SESSION_CLOSING)
		return;
	if (session->state != SESSION_OPEN && !stream_has_output(&stream->stream)) {
		stream_destroy(&stream->stream);
		stream->is_gone = true;
	}
}

struct rig_stream *rig_connect(struct rig *rig, unsigned worker, enum rig_listener listener,
			       bool is_local)
{
	return rig_connect_from(rig, worker, listener, is_local ? "127.0.0.1" : "198.51.100.2");
}

struct rig_stream *rig_connect_from(struct rig *rig, unsigned worker, enum rig_listener listener,
				    const char *ip)
{
	static const struct transport transport = { .flush = flush_stream,
						    .resume = stream_resume,
						    .review = stream_review };
	struct rig_stream *stream = pool_take(&rig->streams);
	struct endpoint peer = { .port = 40000 };

	assert_int_equal(ip_parse(ip, &peer.ip), 0);
	assert_non_null(stream);
	*stream = (struct rig_stream){ .shard = rig_shard(rig, worker), .window = SIZE_MAX };
	if (!stream_open(&stream->stream, stream->shard, &transport, &rig->listeners[listener],
			 &peer, &(struct writer){ 0 }))
		return NULL;
	return stream;
}

void rig_set_window(struct rig_stream *stream, size_t window)
{
	stream->window = window;
	if (!stream->is_gone)
		session_mark_dirty(&stream->stream.session);
}

const char *rig_take(struct rig_stream *stream)
{
	size_t start = stream->taken_len;

	stream->taken_len = stream->received_len;
	return stream->received ? stream->received + start : "";
}

const char *rig_say(struct rig *rig, struct rig_stream *stream, const char *text)
{
	assert_false(stream->is_gone);
	rig_shard(rig, stream->shard->index);
	stream_received(&stream->stream, bytes_of_text(text));
	rig_settle(rig);
	return rig_take(stream);
}
