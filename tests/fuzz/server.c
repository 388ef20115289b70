/* The server that the targets talk to. */
#include "core/history.h"
#include "core/last_value.h"
#include "tests/fuzz/fuzz.h"

static const struct {
	enum rig_listener listener;
	const char *opening;
} members[] = {
	{ RIG_CHAT_TCP, "/join r\n" },
	{ RIG_RESP_TCP, "PSUBSCRIBE *\r\n" },
	{ RIG_HTTP_TCP, "GET /rooms/r HTTP/1.1\r\nHost: localhost\r\n\r\n" },
	{ RIG_HTTP_TCP, WEBSOCKET_OPENING("/rooms/r") },
};

void server_init(struct rig *rig)
{
	rig_init(rig);
	rig->settings.message_bytes = KIB;
	rig->settings.rooms = 8;
	rig->settings.patterns = 4;
	rig->settings.session_rooms = 6;
	rig->settings.memberships = 64;
	rig->settings.last_value_bytes = 2 * KIB;
	rig->settings.room_defaults.history_messages = 4;
	rig->settings.origins = (struct origin_list){ 1, { bytes_of_text("https://a.example") } };
	rig->settings.trusted_proxies.count = 1;
	prefix_parse(bytes_of_text("127.0.0.0/8"), &rig->settings.trusted_proxies.items[0]);
}

void server_read(struct rig *rig, struct rig_stream *stream, struct bytes bytes)
{
	EXACT struct bytes copy = exact_copy(bytes);

	if (stream->is_gone)
		return;
	rig_shard(rig, stream->shard->index);
	stream_received(&stream->stream, stream_strip_preamble(&stream->stream, copy));
}

void server_start(struct rig *rig)
{
	rig_start(rig, 2);
	rig->hub->bulletin.mode = rig->hub->bulletin.engine = "rig";
	for (unsigned i = 0; i < ARRAY_SIZE(members); i++)
		server_read(rig, rig_connect(rig, i % 2, members[i].listener, true),
			    bytes_of_text(members[i].opening));
	rig_settle(rig);
}

void server_pass_by(struct rig *rig, struct bytes lines)
{
	struct rig_stream *stream = rig_connect(rig, 1, RIG_CHAT_TCP, true);

	rig_say(rig, stream, "/join r\n");
	server_read(rig, stream, lines);
	rig_settle(rig);
	if (!stream->is_gone)
		stream_ended(&stream->stream);
	rig_settle(rig);
}

static void expire_rooms(struct rig *rig)
{
	rig->now_ns += 2 * rig->settings.room_defaults.history_age_ns;
	rig_settle(rig);
	for (unsigned stripe = 0; stripe < STRIPES; stripe++) {
		struct room_lock lock;

		if (list_is_empty(&rig->hub->directory->stripes[stripe].rooms))
			continue;
		lock = room_lock_stripe(rig->hub->shards[0], stripe);
		list_for_each (node, &lock.stripe->rooms) {
			lock.room = container_of(node, struct room, in_stripe);
			history_expire(&lock);
			last_value_clear(&lock);
			room_put_down(&lock);
		}
		room_unlock(&lock);
	}
}

/* LeakSanitizer cannot see into a worker's heap, which is released as a whole. */
void server_stop(struct rig *rig)
{
	rig_end_sessions(rig);
	expire_rooms(rig);
	assert_int_equal(rig->hub->usage.rooms, 0);
	for (unsigned i = 0; i < rig->hub->shard_count; i++) {
		heap_collect(&rig->hub->shards[i]->heap);
		assert_int_equal(rig->hub->shards[i]->heap.used_bytes, 0);
	}
	rig_stop(rig);
}
