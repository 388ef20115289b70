#include "core/stream_clock.h"

/* How long a peer has to take more of a file or of its last output, and then to hang up. */
#define OUTPUT_PATIENCE_NS (60 * NS_PER_S)
#define HANG_UP_PATIENCE_NS (5 * NS_PER_S)

static void arm(struct stream *stream, uint64_t due_ns)
{
	wheel_arm(&stream->session.shard->wheel, &stream->timer, due_ns);
}

static uint64_t peer_patience_ns(struct stream *stream)
{
	return stream_has_output(stream) ? OUTPUT_PATIENCE_NS : HANG_UP_PATIENCE_NS;
}

void stream_clock_await_end(struct stream *stream)
{
	arm(stream, stream->session.shard->now_ns + peer_patience_ns(stream));
}

/* How long after `active_ns` the timer acts; 0 is never. */
static uint64_t allowance_ns(const struct stream *stream)
{
	const struct settings *settings = stream->session.shard->settings;

	if (stream->has_file)
		return OUTPUT_PATIENCE_NS;
	if (stream_awaits_token(stream))
		return settings->auth_ns;
	if (stream->awaits_rest)
		return settings->request_ns;
	return stream->session.codec->heartbeat ? settings->heartbeat_ns : settings->idle_ns;
}

void stream_clock_watch(struct stream *stream)
{
	uint64_t allowed_ns = allowance_ns(stream);

	if (stream->is_over_rate)
		arm(stream, screen_retry_ns(stream->session.shard));
	else if (allowed_ns)
		arm(stream, stream->active_ns + allowed_ns);
	else
		timer_cancel(&stream->timer);
}

/* A member may be silent for ever; TCP's keep-alive finds the ones that are gone. A client that
 * waits for the cluster is not silent by choice. */
static void end_silence(struct stream *stream)
{
	struct session *session = &stream->session;

	shard_count(session->shard, files_stalled, stream->has_file);
	if (stream->has_file)
		session_abort(session);
	else if (stream_awaits_token(stream))
		session_close(session, CLOSE_NO_TOKEN);
	else if (stream->awaits_rest && !session->has_dossier)
		session_close(session, CLOSE_STALLED);
	else if (session->codec->heartbeat)
		session->codec->heartbeat(stream);
	else if (!session->member_count && !session->has_dossier)
		session_close(session, CLOSE_IDLE);
	stream->active_ns = session->shard->now_ns;
}

/* The wait is ours, so it does not count as the client's silence. */
static void retry_input(struct stream *stream)
{
	stream_clock_restart(stream);
	stream->is_over_rate = !screen_settle_input(stream->session.shard, &stream->client.ip);
	if (!stream->is_over_rate)
		session_resume_later(&stream->session);
}

/* A pause of the network may have been all that kept the peer from finishing. */
static void give_up_on_peer(struct stream *stream)
{
	struct shard *shard = stream->session.shard;
	uint64_t resumed_ns = hub_silent_since(shard->hub, 0, shard->now_ns);

	if (resumed_ns && shard->now_ns - resumed_ns < peer_patience_ns(stream)) {
		arm(stream, resumed_ns + peer_patience_ns(stream));
		return;
	}
	shard_count(shard, files_stalled, stream->has_file && stream_has_output(stream));
	session_abort(&stream->session);
}

/* Traffic only notes the time, and the timer catches up here. */
static void on_timer(struct timer *timer)
{
	struct stream *stream = container_of(timer, struct stream, timer);
	const struct shard *shard = stream->session.shard;

	if (stream->session.wound_down) {
		give_up_on_peer(stream);
		return;
	}
	if (stream->is_over_rate)
		retry_input(stream);
	stream->active_ns = hub_silent_since(shard->hub, stream->active_ns, shard->now_ns);
	if (stream_is_open(stream) && allowance_ns(stream) &&
	    shard->now_ns - stream->active_ns >= allowance_ns(stream))
		end_silence(stream);
	stream_clock_watch(stream);
}

void stream_clock_init(struct stream *stream)
{
	timer_init(&stream->timer, on_timer);
}
