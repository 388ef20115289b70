#include "core/stream.h"

#include <inttypes.h>

#include "base/log.h"
#include "core/door.h"
#include "core/latest.h"
#include "core/shard.h"
#include "core/stream_clock.h"

static bool is_paused(const struct stream *stream)
{
	return stream->resume_at_unsent || stream->has_file || stream->is_over_rate ||
	       stream->layer_is_full || list_is_linked(&stream->session.in_waiting);
}

static void screen_input(struct stream *stream)
{
	enum verdict verdict = screen_judge_input(stream->session.shard, &stream->client.ip);

	if (verdict == VERDICT_DENIED) {
		session_abort(&stream->session);
	} else if (verdict == VERDICT_OVER_RATE) {
		stream->is_over_rate = true;
		stream_clock_watch(stream);
	}
}

static const struct listener *listener_of(const struct stream *stream)
{
	return &stream->session.shard->hub->listeners[stream->session.listener];
}

void stream_begin_service(struct stream *stream)
{
	const struct codec *codec = listener_of(stream)->service->stream_codec;

	stream->awaits_rest = false;
	stream->active_ns = stream->session.shard->now_ns;
	stream_switch_codec(stream, codec);
	if (codec->greet)
		codec->greet(stream);
}

static void follow_preamble(struct stream *stream)
{
	static const struct codec awaits_layer;

	if (listener_of(stream)->is_secure)
		stream_switch_codec(stream, &awaits_layer);
	else
		stream_begin_service(stream);
}

bool stream_open(struct stream *stream, struct shard *shard, const struct transport *transport,
		 const struct listener *listener, const struct endpoint *peer,
		 struct writer *parting)
{
	const struct codec *preamble = listener->preamble;
	bool is_local = listener->kind == LISTENER_UNIX || ip_is_loopback(&peer->ip);
	enum refusal refusal;

	*stream =
		(struct stream){ .active_ns = shard->now_ns, .client = *peer, .awaits_rest = true };
	if (shard_screens(shard) && screen_judge_client(shard, &peer->ip, preamble) != VERDICT_PASS)
		return false;
	refusal = preamble ? REFUSAL_NONE : door_enter(stream, shard, listener);
	if (refusal ||
	    !session_open(&stream->session, shard, transport, preamble, listener, is_local)) {
		door_leave(stream, shard);
		door_put_parting(listener, refusal ? refusal : REFUSAL_SERVER_FULL, parting);
		return false;
	}
	session_log_open(&stream->session, listener, peer);
	stream_clock_init(stream);
	if (preamble)
		stream_clock_watch(stream);
	else
		follow_preamble(stream);
	return true;
}

void stream_set_client(struct stream *stream, const struct endpoint *client)
{
	struct session *session = &stream->session;

	log_debug("session %" PRIu64 " is relayed for %s", session->id, endpoint_text(client).text);
	stream->client = *client;
	stream->is_relayed = true;
	session->is_local &= ip_is_loopback(&client->ip);
	session->may_use_rooms = listener_admits_anonymous(listener_of(stream), session->is_local);
	if (shard_screens(session->shard) &&
	    screen_judge_client(session->shard, &client->ip, false) != VERDICT_PASS)
		session_abort(session);
}

void stream_dedicate(struct stream *stream, const struct ip *client, bool has_place)
{
	if (ip_equal(client, &stream->client.ip))
		return;
	stream->client = (struct endpoint){ .ip = *client };
	stream->has_place = has_place;
	stream->is_relayed = true;
}

void stream_review(struct session *session)
{
	struct stream *stream = stream_of(session);

	if (screen_cuts_off(session->shard, &stream->client.ip))
		session_abort(session);
	else if (stream_is_open(stream))
		stream_clock_watch(stream);
}

static struct bytes held_input(const struct stream *stream)
{
	if (!stream->input)
		return bytes_of(NULL, 0);
	return bytes_after(block_bytes(stream->input), stream->input_start);
}

static void drop_input(struct stream *stream)
{
	if (stream->input)
		block_let_go(&stream->session, stream->input);
	stream->input = NULL;
	stream->input_start = 0;
}

void stream_destroy(struct stream *stream)
{
	timer_cancel(&stream->timer);
	drop_input(stream);
	session_free(&stream->session, stream->codec_memory);
	door_leave(stream, stream->session.shard);
	session_destroy(&stream->session);
}

/* Blocks come in powers of two, so input that trickles in is moved only a few times. */
static bool grow_input(struct stream *stream, size_t extra)
{
	struct session *session = &stream->session;
	struct block *grown = block_new(session->shard, held_input(stream).len + extra);

	if (!grown)
		return false;
	block_append(grown, held_input(stream));
	drop_input(stream);
	stream->input = block_hold(session, grown);
	block_release(session->shard, grown);
	memory_note_holder(&session->shard->memory, session->pinned);
	return true;
}

static void hold_input(struct stream *stream, struct bytes bytes)
{
	bool fits = stream->input && block_room(stream->input) >= bytes.len;

	if (fits || grow_input(stream, bytes.len))
		block_append(stream->input, bytes);
	else
		session_close(&stream->session, CLOSE_MEMORY);
}

static void time_request(struct stream *stream, bool has_advanced, bool has_rest)
{
	bool awaits_rest = has_rest && stream->session.codec->times_requests && !is_paused(stream);

	if (awaits_rest == stream->awaits_rest && !(awaits_rest && has_advanced))
		return;
	stream->awaits_rest = awaits_rest;
	stream_clock_restart(stream);
	stream_clock_watch(stream);
}

/* Returns how much was consumed, by the codec and by any that it handed the stream to. */
static size_t offer(struct stream *stream, struct bytes input)
{
	bool at_end = stream->input_ended && !stream->input_is_cut_short;
	bool awaited_token = stream_awaits_token(stream);
	const struct codec *codec;
	size_t used = 0;

	do {
		codec = stream->session.codec;
		used += codec->input(stream, bytes_after(input, used), at_end);
	} while (codec != stream->session.codec && used < input.len && stream_is_open(stream) &&
		 !is_paused(stream));
	if (stream_awaits_token(stream) != awaited_token) {
		stream->active_ns = stream->session.shard->now_ns;
		stream_clock_watch(stream);
	}
	time_request(stream, used > 0, used < input.len);
	return used;
}

static void offer_held_input(struct stream *stream)
{
	struct bytes held = held_input(stream);
	size_t used;

	if (!stream_is_open(stream) || is_paused(stream))
		return;
	used = held.len ? offer(stream, held) : 0;
	stream->input_start += (uint32_t)used;
	if (used == held.len)
		drop_input(stream);
	if (stream->input_ended && !is_paused(stream))
		session_close(&stream->session, CLOSE_REQUESTED);
}

struct bytes stream_strip_preamble(struct stream *stream, struct bytes bytes)
{
	const struct codec *preamble = listener_of(stream)->preamble;
	size_t earlier, len;

	if (stream->session.codec != preamble || !stream_is_open(stream))
		return bytes;
	earlier = held_input(stream).len;
	hold_input(stream, bytes);
	len = stream_is_open(stream) ? preamble->input(stream, held_input(stream), false) : 0;
	if (len == 0 || !stream_is_open(stream) || !door_admit_named(stream, listener_of(stream)))
		return bytes_of(NULL, 0);
	drop_input(stream);
	follow_preamble(stream);
	return bytes_after(bytes, len - earlier);
}

void stream_received(struct stream *stream, struct bytes bytes)
{
	struct session *session = &stream->session;
	size_t used;

	shard_count(session->shard, stream_reads, bytes.len != 0);
	shard_count(session->shard, stream_bytes_in, bytes.len);
	if (shard_screens(session->shard) && stream_is_open(stream) && bytes.len &&
	    !stream->is_over_rate)
		screen_input(stream);
	if (!stream_is_open(stream) || bytes.len == 0)
		return;
	stream_clock_note_traffic(stream);
	if (stream->input || is_paused(stream)) {
		hold_input(stream, bytes);
		offer_held_input(stream);
		return;
	}
	used = offer(stream, bytes);
	if (used < bytes.len && stream_is_open(stream))
		hold_input(stream, bytes_after(bytes, used));
}

void stream_ended(struct stream *stream)
{
	stream->input_ended = true;
	offer_held_input(stream);
	session_mark_dirty(&stream->session);
}

void stream_resume(struct session *session)
{
	struct stream *stream = stream_of(session);

	if (stream_is_open(stream)) {
		offer_held_input(stream);
		session_mark_dirty(session);
	} else {
		drop_input(stream);
		stream_clock_await_end(stream);
	}
}

void stream_await_output(struct stream *stream)
{
	stream->resume_at_unsent = stream->session.output.unsent / 2 + 1;
	session_mark_dirty(&stream->session);
}

void stream_set_has_file(struct stream *stream, bool has_file)
{
	stream->has_file = has_file;
	stream->active_ns = stream->session.shard->now_ns;
	stream_clock_watch(stream);
	if (!has_file)
		session_resume_later(&stream->session);
}

void stream_switch_codec(struct stream *stream, const struct codec *codec)
{
	session_free(&stream->session, stream->codec_memory);
	stream->codec_memory = NULL;
	stream->codec_state = 0;
	stream->session.codec = codec;
	stream_clock_watch(stream);
}

/* Only once all else has gone, so that until then a newer message can still replace each. */
static void queue_latest(struct stream *stream)
{
	struct session *session = &stream->session;
	size_t window = session->shard->settings->backlog_bytes;

	if (session->output.unsent || !stream_is_open(stream))
		return;
	list_for_each (node, &session->latest)
		if (session->output.unsent < window)
			latest_queue(session, container_of(node, struct latest, node));
}

unsigned stream_gather(struct stream *stream, struct iovec *vectors, unsigned max)
{
	queue_latest(stream);
	return stream_has_output(stream) ? output_lend(&stream->session.output, vectors, max) : 0;
}

struct file *stream_file(const struct stream *stream)
{
	return stream_has_output(stream) ? output_front_file(&stream->session.output) : NULL;
}

void stream_sent(struct stream *stream, size_t count)
{
	shard_count(stream->session.shard, stream_bytes_out, count);
	stream_discard(stream, count);
}

void stream_discard(struct stream *stream, size_t count)
{
	output_consume(&stream->session, count);
	if (count)
		stream_note_progress(stream);
}

void stream_note_progress(struct stream *stream)
{
	struct session *session = &stream->session;

	stream_clock_note_traffic(stream);
	if (!session->output.unsent && !list_is_empty(&session->latest))
		session_mark_dirty(session);
	if (session->wound_down) {
		stream_clock_await_end(stream);
	} else if (session->output.unsent < stream->resume_at_unsent) {
		stream->resume_at_unsent = 0;
		session_resume_later(session);
	}
}

bool stream_has_output(const struct stream *stream)
{
	return (stream->session.output.first || stream->layer_has_output) &&
	       stream->session.state != SESSION_ABORTED;
}

bool stream_wants_input(const struct stream *stream)
{
	if (stream->input_ended)
		return false;
	return stream_is_open(stream) ? !is_paused(stream)
				      : stream->session.state == SESSION_CLOSING;
}

bool stream_is_finished(const struct stream *stream)
{
	if (stream->session.state == SESSION_CLOSING)
		return stream->input_ended && !stream_has_output(stream);
	return stream->session.state == SESSION_ABORTED;
}
