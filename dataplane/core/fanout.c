#include "core/fanout.h"

#include "core/audience.h"
#include "core/framing.h"
#include "core/latest.h"

/* Twice the number of formats. More would only be framed again. */
#define FRAMINGS_MAX 16

struct framing {
	const struct format *format;
	bool newest_only;
	struct block *block;
};

struct fanout {
	struct shard *shard;
	const struct parcel *parcel;
	struct bytes pattern;
	size_t members_seen;
	unsigned framing_count;
	struct framing framings[FRAMINGS_MAX];
};

static void release_framings(struct fanout *fanout)
{
	while (fanout->framing_count)
		block_release(fanout->shard, fanout->framings[--fanout->framing_count].block);
}

static struct block *add_framing(struct fanout *fanout, const struct format *format,
				 bool newest_only)
{
	const struct batch *batch = fanout->parcel->batch;
	struct excerpt excerpt =
		batch_after(batch, newest_only ? batch_last_sequence(batch) - 1 : 0);
	struct block *block;

	excerpt.pattern = fanout->pattern;
	block = framing_make(fanout->shard, format, excerpt);
	if (!block)
		return NULL;
	if (fanout->framing_count == FRAMINGS_MAX)
		release_framings(fanout);
	fanout->framings[fanout->framing_count++] = (struct framing){ format, newest_only, block };
	return block;
}

/* Borrowed until the next call. NULL when out of memory. */
static struct block *framed_for(struct fanout *fanout, const struct format *format,
				bool newest_only)
{
	for (unsigned i = 0; i < fanout->framing_count; i++) {
		const struct framing *framing = &fanout->framings[i];

		if (framing->format == format && framing->newest_only == newest_only)
			return framing->block;
	}
	return add_framing(fanout, format, newest_only);
}

static bool is_for(const struct parcel *parcel, const struct member *member)
{
	const struct session *session = member->session;

	if (session->state != SESSION_OPEN || parcel->ticket < member->first_ticket ||
	    member->presence < parcel->presence)
		return false;
	return session->id != parcel->batch->sender_id ||
	       (parcel->batch->kind == BATCH_MESSAGES && !member->skips_own);
}

static void deliver_to_member(struct fanout *fanout, struct member *member)
{
	struct session *session = member->session;
	uint32_t count = fanout->parcel->batch->count;
	bool newest_only = member->latest && count;
	struct block *block = framed_for(fanout, session->codec->format, newest_only);

	if (!block) {
		session_close(session, CLOSE_MEMORY);
	} else if (newest_only) {
		latest_replace(session, member->latest, block);
		shard_count(fanout->shard, messages_superseded, count - 1);
		shard_count(fanout->shard, messages_delivered, count);
	} else if (session_share(session, block)) {
		shard_count(fanout->shard, messages_delivered, count);
	}
}

static void deliver_to_audience(struct fanout *fanout, const struct audience *audience)
{
	for (uint32_t seat = 0; seat < audience->count; seat++)
		if (is_for(fanout->parcel, audience->seats[seat]))
			deliver_to_member(fanout, audience->seats[seat]);
	fanout->members_seen += audience->count;
	release_framings(fanout);
}

static void deliver_to_pattern(void *context, struct glob_entry *entry)
{
	struct fanout *fanout = context;

	fanout->pattern = entry->glob;
	deliver_to_audience(fanout, container_of(entry, struct audience, entry));
}

size_t fanout_deliver(struct shard *shard, const struct parcel *parcel)
{
	struct fanout fanout = { .shard = shard, .parcel = parcel };
	struct bytes room = batch_room(parcel->batch);
	const struct audience *audience = audience_find(shard, room, parcel->room_hash, false);

	if (audience)
		deliver_to_audience(&fanout, audience);
	if (parcel->pattern_workers & shard_bit(shard))
		glob_index_search(&shard->patterns, room, deliver_to_pattern, &fanout);
	return fanout.members_seen;
}
