#include "core/door.h"

#include "core/shard.h"
#include "core/sources.h"

enum refusal door_enter(struct stream *stream, struct shard *shard, const struct listener *listener)
{
	enum refusal refusal;

	if (drain_bars(shard, listener))
		return refuse(shard, REFUSAL_DRAINING);
	if (!source_is_limited(shard, &stream->client.ip))
		return REFUSAL_NONE;
	refusal = source_enter(shard, &stream->client.ip);
	stream->has_place = !refusal;
	return refusal;
}

void door_leave(struct stream *stream, struct shard *shard)
{
	if (stream->has_place)
		source_leave(shard, &stream->client.ip);
}

/* A client of TLS can be told nothing before a handshake, which is too much to spend on it. */
void door_put_parting(const struct listener *listener, enum refusal refusal, struct writer *out)
{
	const struct codec *codec = listener->service->stream_codec;

	if (codec->turn_away && !listener->is_secure)
		codec->turn_away(refusal_text(refusal), out);
}

bool door_admit_named(struct stream *stream, const struct listener *listener)
{
	static const struct codec mute_codec;
	enum refusal refusal = door_enter(stream, stream->session.shard, listener);
	uint8_t buffer[PARTING_MAX];
	struct writer parting = writer_over(buffer, sizeof(buffer));

	if (!refusal)
		return true;
	door_put_parting(listener, refusal, &parting);
	stream_switch_codec(stream, &mute_codec);
	if (parting.len)
		session_write(&stream->session, writer_bytes(&parting));
	session_close(&stream->session, CLOSE_REQUESTED);
	return false;
}
