#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "cluster/follower.h"
#include "cluster/record.h"
#include "cluster/subject.h"
#include "core/relay.h"

/* What a step of a replay should bring, which is far less than libnats would hold. */
#define REPLAY_STEP_BYTES MIB

/* It is tried again after the next survey, from no later than this track has come. */
static void fall_behind(struct follower *follower, uint64_t through)
{
	follower->settled = MIN(follower->settled, through);
	follower->replay_to = follower->settled;
	follower->cluster->interruptions++;
}

static struct news *news_new(struct follower *follower, struct letter_queue *made)
{
	struct news *news = heap_alloc(&follower->desk->heap, sizeof(*news));

	if (news) {
		*news = (struct news){ .letter.kind = LETTER_NEWS };
		letter_queue_push(made, &news->letter);
	}
	return news;
}

static void send_news(struct follower *follower, struct letter_queue *made)
{
	for (struct letter *letter; (letter = letter_queue_pop(made));) {
		follower->cluster->uplink.news_bytes +=
			container_of(letter, struct news, letter)->cost;
		desk_post(follower->desk, RELAY_WORKER, letter);
	}
}

/* Takes the batches. The relay gets all of them or, when out of memory, none. */
static bool send_batches(struct follower *follower, enum space space, struct list *batches)
{
	struct heap *heap = &follower->desk->heap;
	struct letter_queue made = { 0 };
	struct news *news = NULL;

	list_for_each (node, batches) {
		news = news_new(follower, &made);
		if (!news)
			break;
		news->space = space;
		news->batch = container_of(node, struct batch, in_room);
		news->cost = (uint32_t)(heap_size_of(news) + heap_size_of(news->batch));
	}
	if (news) {
		send_news(follower, &made);
		return true;
	}
	for (struct letter *letter; (letter = letter_queue_pop(&made));)
		heap_free(heap, container_of(letter, struct news, letter));
	batch_release_all(batches, heap);
	return false;
}

/* Returns whether the track has moved past the record. */
static bool pass_on(struct follower *follower, struct track *track, const struct stored *record)
{
	struct list batches;
	enum space space;
	int status =
		desk_open_record(follower->desk, follower->log.epoch, record, &space, &batches);

	if (status == -EPROTO) {
		log_error("cluster: record %" PRIu64 " is damaged, or from a later release",
			  record->sequence);
		cluster_count(follower->cluster, drop_cluster_malformed, 1);
		follower->has_gap = true;
		return false;
	}
	if (status || !send_batches(follower, space, &batches)) {
		fall_behind(follower, track->through);
		return false;
	}
	track->through = record->sequence;
	follower->highest = MAX(follower->highest, record->sequence);
	return true;
}

/* The track that is still owed this record, or NULL. */
static struct track *find_owed(struct follower *follower, const char *subject, uint64_t sequence)
{
	struct track *track;

	if (!tracks_find_wanted(&follower->tracks, subject_tail(subject), &track))
		fall_behind(follower, sequence - 1);
	return track && track->through < sequence ? track : NULL;
}

static bool pass_on_fetched(struct follower *follower, struct track *track,
			    const struct stored *record)
{
	cluster_count(follower->cluster, cluster_records_fetched, 1);
	return pass_on(follower, track, record);
}

/* Fetches a room's records up to `owed`, which is one of them. Failing, it goes back to `retry`. */
static bool fetch_through(struct follower *follower, struct track *track, uint64_t owed,
			  uint64_t retry)
{
	struct subject subject = subject_in(follower->cluster->options, AREA_LOG, track->tail);
	bool is_well = true;

	while (is_well && !follower->has_gap && track->through < owed) {
		struct lookup next = { .subject = subject.text, .sequence = track->through + 1 };

		jetstream_look_up(follower->cluster, STREAM_LOG, &next, 1);
		is_well = !next.status && next.found.sequence <= owed;
		if (is_well)
			is_well = pass_on_fetched(follower, track, &next.found);
		else
			fall_behind(follower, MAX(track->through, retry));
		jetstream_release(&next, 1);
	}
	return track->through >= owed;
}

/* For a room that is known to have missed a record. */
static bool fetch_room(struct follower *follower, struct track *track, uint64_t owed)
{
	follower->has_gap |= track->through + 1 < follower->log.first;
	return fetch_through(follower, track, owed, track->through);
}

static uint64_t header_number(natsMsg *message, const char *name)
{
	const char *digits;

	return natsMsgHeader_Get(message, name, &digits) == NATS_OK ? strtoull(digits, NULL, 10)
								    : 0;
}

void catch_up_with_arrival(struct follower *follower, natsMsg *message)
{
	const struct stored record = {
		.sequence = header_number(message, "Nats-Sequence"),
		.data = bytes_of(natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message)),
	};
	uint64_t previous = header_number(message, "Nats-Last-Sequence");
	struct track *track = find_owed(follower, natsMsg_GetSubject(message), record.sequence);

	if (track && (previous <= track->through || fetch_room(follower, track, previous)))
		pass_on(follower, track, &record);
}

/* A leader that has just been elected may lack a record, so only asking twice proves it gone. */
static bool replay_record(struct follower *follower, const struct lookup *lookup)
{
	struct track *track;

	if (lookup->status) {
		follower->has_gap =
			lookup->status == -ENOENT && follower->replay_missing == lookup->sequence;
		follower->replay_missing = lookup->status == -ENOENT ? lookup->sequence : 0;
		fall_behind(follower, follower->settled);
		return false;
	}
	if (!tracks_find_wanted(&follower->tracks, subject_tail(lookup->found.subject), &track)) {
		fall_behind(follower, follower->settled);
		return false;
	}
	if (!track || track->through >= lookup->sequence)
		return true;
	/* A stored record does not name the one before it, which may have been lost unnoticed. */
	if (track->through < follower->replay_from)
		return fetch_through(follower, track, lookup->sequence, follower->settled);
	return pass_on_fetched(follower, track, &lookup->found);
}

void catch_up_replay(struct follower *follower)
{
	size_t count = MIN(follower->replay_step, follower->replay_to - follower->settled);
	struct lookup lookups[LOOKUPS_MAX];
	size_t done = 0, bytes = 0;

	for (size_t i = 0; i < count; i++)
		lookups[i] = (struct lookup){ .sequence = follower->settled + 1 + i };
	jetstream_look_up(follower->cluster, STREAM_LOG, lookups, count);
	for (; done < count && replay_record(follower, &lookups[done]); done++) {
		bytes += lookups[done].found.data.len;
		follower->settled++;
	}
	jetstream_release(lookups, count);
	if (done < count || bytes > REPLAY_STEP_BYTES)
		follower->replay_step = MAX(follower->replay_step / 2, 1U);
	else
		follower->replay_step = MIN(follower->replay_step * 2, (size_t)LOOKUPS_MAX);
}

/* A room is asked for its next record. A wildcard's next was most likely passed on, so it is asked
 * for its last, which finds a loss only if no other room has spoken since. */
static struct lookup check_for(const struct track *track, const struct subject *subject)
{
	return (struct lookup){ .subject = subject->text,
				.sequence = track->is_wildcard ? 0 : track->through + 1 };
}

/* Returns whether the room may have more that it is owed. */
static bool take_check(struct follower *follower, struct track *track, const struct lookup *lookup,
		       uint64_t last)
{
	const struct stored *found = &lookup->found;
	struct track *owed;

	if (lookup->status && lookup->status != -ENOENT) {
		fall_behind(follower, follower->settled);
	} else if (!lookup->status && found->sequence <= last) {
		owed = find_owed(follower, found->subject, found->sequence);
		return (!owed || fetch_room(follower, owed, found->sequence)) &&
		       !track->is_wildcard;
	} else if (!track->is_wildcard) {
		track->through = MAX(track->through, follower->settled);
	}
	return false;
}

/* Returns how many need another look, and moves those to the front. */
static size_t check_once(struct follower *follower, struct track **tracks, size_t count,
			 uint64_t last)
{
	struct subject subjects[CHECKS_MAX];
	struct lookup lookups[CHECKS_MAX];
	size_t unfinished = 0;

	for (size_t i = 0; i < count; i++) {
		subjects[i] = subject_in(follower->cluster->options, AREA_LOG, tracks[i]->tail);
		lookups[i] = check_for(tracks[i], &subjects[i]);
	}
	jetstream_look_up(follower->cluster, STREAM_LOG, lookups, count);
	for (size_t i = 0; i < count && follower_is_in_step(follower); i++)
		if (take_check(follower, tracks[i], &lookups[i], last))
			tracks[unfinished++] = tracks[i];
	jetstream_release(lookups, count);
	return unfinished;
}

void catch_up_check(struct follower *follower, struct track **tracks, size_t count, uint64_t last)
{
	while (count && follower_is_in_step(follower))
		count = check_once(follower, tracks, count, last);
}

void catch_up_give_up(struct follower *follower)
{
	struct letter_queue made = { 0 };
	struct news *news = news_new(follower, &made);
	uint64_t last = follower->log.last;

	if (!news)
		return;
	news->restart = record_position(follower->log.epoch, last);
	send_news(follower, &made);
	log_warning("cluster: records that this node missed are gone from NATS, so its members of "
		    "shared rooms are closed, and told of a gap when they resume");
	cluster_count(follower->cluster, cluster_gaps, 1);
	tracks_restart(&follower->tracks, last);
	follower->settled = follower->replay_to = follower->highest = last;
	follower->has_gap = false;
	/* What has arrived may be from a stream that is no more. */
	follower->cluster->interruptions++;
}
