#include "core/fanout.h"

#include "core/audience.h"
#include "core/framing.h"
#include "core/latest.h"
#include "core/overlap.h"

/* Twice the number of formats. More would only be framed again. */
#define FRAMINGS_MAX 16

/* How many seats ahead to ask for a member, and then for its session. */
#define MEMBERS_AHEAD 16
#define SESSIONS_AHEAD 8

struct framing {
	const struct format *format;
	bool newest_only;
	struct block *block;
};

struct fanout {
	struct shard *shard;
	const struct parcel *parcel;
	struct excerpt excerpt; /* what is being delivered */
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
	struct excerpt excerpt = fanout->excerpt;
	struct block *block;

	while (newest_only && excerpt.count > 1)
		excerpt_take(&excerpt);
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
	return session->id != parcel->batch->sender_id || parcel->batch->is_remote ||
	       (parcel->batch->kind == BATCH_MESSAGES && !member->skips_own);
}

static void deliver_to_member(struct fanout *fanout, struct member *member)
{
	struct session *session = member->session;
	uint32_t count = fanout->excerpt.count;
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

/* Inlined by force, or gcc takes it for a function with no effect and drops the call. */
static inline __attribute__((always_inline)) void prefetch_seats(struct member *const *seats)
{
	__builtin_prefetch(seats[MEMBERS_AHEAD]);
	__builtin_prefetch(seats[SESSIONS_AHEAD]->session, 1);
	__builtin_prefetch(&seats[SESSIONS_AHEAD]->session->id, 1);
}

static void deliver_to_seats(struct fanout *fanout, const struct audience *audience, uint32_t from,
			     uint32_t to)
{
	fanout->excerpt.pattern =
		audience->space == SPACE_PATTERNS ? audience->entry.glob : bytes_of(NULL, 0);
	fanout->excerpt.is_channel = audience->space == SPACE_CHANNELS;
	for (uint32_t seat = from; seat < to; seat++) {
		if (seat + MEMBERS_AHEAD < to)
			prefetch_seats(&audience->seats[seat]);
		if (is_for(fanout->parcel, audience->seats[seat]))
			deliver_to_member(fanout, audience->seats[seat]);
	}
	fanout->members_seen += to - from;
	release_framings(fanout);
}

/* A session that is reached twice gets both copies of one message before any of the next. */
static void deliver_to_overlap(struct fanout *fanout, const struct audience *reached)
{
	for (struct excerpt rest = fanout->excerpt; rest.count; excerpt_take(&rest)) {
		fanout->excerpt = rest;
		fanout->excerpt.count = 1;
		for (const struct audience *audience = reached; audience;
		     audience = audience->next_reached)
			deliver_to_seats(fanout, audience, 0, audience->overlapping);
	}
}

static void prepend(struct audience **list, struct audience *audience)
{
	audience->overlapping = 0;
	audience->next_reached = *list;
	*list = audience;
}

static void prepend_pattern(void *list, struct glob_entry *entry)
{
	prepend(list, container_of(entry, struct audience, entry));
}

/* The room's own audience comes first. */
static struct audience *find_reached(struct shard *shard, const struct parcel *parcel)
{
	struct bytes room = batch_room(parcel->batch);
	struct audience *own = audience_find(shard, room, parcel->room_hash), *reached = NULL;

	if (parcel->pattern_workers & shard_bit(shard))
		glob_index_search(&shard->patterns, room, prepend_pattern, &reached);
	if (own)
		prepend(&reached, own);
	return reached;
}

size_t fanout_deliver(struct shard *shard, const struct parcel *parcel)
{
	struct fanout fanout = { .shard = shard,
				 .parcel = parcel,
				 .excerpt = batch_after(parcel->batch, 0) };
	struct audience *reached = find_reached(shard, parcel);
	bool overlaps = parcel->batch->count > 1 && overlap_find(reached);

	for (const struct audience *audience = reached; audience; audience = audience->next_reached)
		deliver_to_seats(&fanout, audience, audience->overlapping, audience->count);
	if (overlaps)
		deliver_to_overlap(&fanout, reached);
	return fanout.members_seen;
}
