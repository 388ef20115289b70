#include "core/feed.h"

#include "core/dossier.h"
#include "core/history.h"

/* Bounds what one fetch holds outside history.memory. */
#define FETCH_BYTES_MAX (32 * MIB)

static enum refusal feed_ensure(struct room_lock *lock, struct bytes name)
{
	struct shard *shard = lock->shard;
	enum refusal refusal = room_ensure(lock, name);
	struct errand *unfollow;
	struct feed *feed;

	if (refusal || lock->room->feed)
		return refusal;
	unfollow = errand_new(shard, ERRAND_UNFOLLOW, lock->space, name);
	feed = unfollow ? heap_alloc(&shard->heap, sizeof(*feed)) : NULL;
	if (!feed) {
		heap_free(&shard->heap, unfollow);
		return REFUSAL_NO_MEMORY;
	}
	*feed = (struct feed){ .unfollow = unfollow };
	lock->room->feed = feed;
	return REFUSAL_NONE;
}

void feed_restart(const struct room_lock *lock, struct position position)
{
	struct feed *feed = lock->room->feed;

	history_clear(lock);
	lock->room->newest = position;
	feed->floor = position.sequence;
	feed->has_all_past = lock->room->policy->history_messages == 0;
}

/* Sent under the lock, so that it cannot overtake the next ERRAND_FOLLOW of the same name. */
void feed_close(const struct room_lock *lock)
{
	history_clear(lock);
	errand_send(lock->shard, lock->room->feed->unfollow);
	heap_free(&lock->shard->heap, lock->room->feed);
	lock->room->feed = NULL;
}

void feed_pin(struct shard *shard, enum space space, struct bytes name)
{
	struct room_lock lock = room_lock_in(shard, space, name);

	lock.room->feed->pins++;
	room_unlock(&lock);
}

void feed_unpin(struct shard *shard, enum space space, struct bytes name)
{
	struct room_lock lock = room_lock_in(shard, space, name);

	lock.room->feed->pins--;
	room_unlock(&lock);
}

static void pin_by(struct feed *feed, struct errand *errand)
{
	feed->pins++;
	errand->pins_feed = true;
}

/* Another node may have given the position, and been a little ahead of this one. */
static bool is_behind(const struct room *room, const struct join_request *request)
{
	return request->after == AFTER_POSITION && request->position.epoch == room->newest.epoch &&
	       request->position.sequence > room->newest.sequence;
}

/* The errand keeps the feed until the request is over, even if it need not be sent. */
static enum refusal await_live(struct session *session, const struct join_request *request,
			       bool is_fresh)
{
	enum space space = join_space(request);
	struct errand *errand = dossier_find(session, ERRAND_FOLLOW, space, request->room);
	struct room_lock lock;

	if (errand || !(errand = dossier_file(session, ERRAND_FOLLOW, space, request->room)))
		return dossier_outcome(errand);
	lock = room_lock_in(session->shard, space, request->room);
	errand->refusal = feed_ensure(&lock, request->room);
	if (!errand->refusal) {
		pin_by(lock.room->feed, errand);
		if (is_fresh || !lock.room->feed->is_live || is_behind(lock.room, request))
			errand_send(session->shard, errand);
	}
	room_unlock(&lock);
	return dossier_outcome(errand);
}

static bool lacks_past(const struct room *room, const struct join_request *request)
{
	if (room->feed->has_all_past)
		return false;
	if (request->after == AFTER_RECENT)
		return room->history_count < request->recent;
	return request->position.epoch == room->newest.epoch &&
	       request->position.sequence < room->feed->floor;
}

static void send_fetch(const struct room_lock *lock, struct errand *errand,
		       const struct join_request *request)
{
	const struct room *room = lock->room;
	uint64_t messages = room->policy->history_messages;

	if (request->after == AFTER_RECENT)
		messages = MIN(messages, request->recent);
	else
		errand->past.after = request->position.sequence;
	errand->position = (struct position){ room->newest.epoch, room->feed->floor };
	errand->past.messages = messages - MIN(messages, room->history_count);
	errand->past.bytes = MIN(FETCH_BYTES_MAX, lock->shard->settings->history_bytes);
	errand->past.age_ns = room->policy->history_age_ns;
	room->feed->is_fetching = true;
	errand_send(lock->shard, errand);
}

/* All the members of a lost node come at once, so a room has one fetch out at a time. A request
 * that needed none may ask again, for more. */
static enum refusal await_past(struct session *session, const struct join_request *request)
{
	struct errand *errand =
		dossier_find(session, ERRAND_FETCH_PAST, SPACE_ROOMS, request->room);
	struct room_lock lock;

	if (!errand)
		errand = dossier_file(session, ERRAND_FETCH_PAST, SPACE_ROOMS, request->room);
	if (!errand || errand->pins_feed)
		return dossier_outcome(errand);
	lock = room_lock(session->shard, request->room);
	if (lacks_past(lock.room, request)) {
		pin_by(lock.room->feed, errand);
		errand->is_out = errand->is_void = lock.room->feed->is_fetching;
		if (errand->is_void)
			letter_queue_push(&lock.room->feed->waiters, &errand->letter);
		else
			send_fetch(&lock, errand, request);
	}
	room_unlock(&lock);
	return dossier_outcome(errand);
}

/* Turns a start from the last value into a start from its position. */
static enum refusal await_last_value(struct session *session, struct join_request *request,
				     struct batch **last_value)
{
	struct errand *answer;
	enum refusal refusal =
		dossier_ask(session, ERRAND_GET_VALUE, SPACE_ROOMS, request->room, &answer);

	if (refusal)
		return refusal;
	*last_value = answer->batch;
	request->after = answer->batch ? AFTER_POSITION : AFTER_NOW;
	if (answer->batch)
		request->position = answer->batch->first;
	return REFUSAL_NONE;
}

enum refusal feed_await(struct session *session, const struct join_request *request, bool is_fresh,
			struct batch **last_value)
{
	struct join_request start = *request;
	enum refusal refusal = REFUSAL_NONE;

	*last_value = NULL;
	if (!uplink_shares(session->shard->hub->uplink, join_space(request), request->room))
		return REFUSAL_NONE;
	if (start.after == AFTER_LAST_VALUE)
		refusal = await_last_value(session, &start, last_value);
	if (!refusal)
		refusal = await_live(session, &start, is_fresh);
	if (!refusal && start.after != AFTER_NOW)
		refusal = await_past(session, &start);
	return refusal;
}

/* History may have been cut, or have started again, since the errand was sent. */
static bool adjoins(const struct room *room, const struct errand *errand)
{
	return errand->position.epoch == room->newest.epoch &&
	       errand->position.sequence == room->feed->floor && !room->feed->has_all_past;
}

/* If the fetch failed, those that waited for it fail too, and do not each wait as long again. */
static void release_waiters(const struct room_lock *lock, enum refusal refusal)
{
	struct errand *waiter;

	lock->room->feed->is_fetching = false;
	while ((waiter = errand_of(letter_queue_pop(&lock->room->feed->waiters)))) {
		waiter->refusal = refusal;
		errand_send_home(lock->shard, waiter);
	}
}

void feed_take_past(struct shard *shard, struct errand *errand)
{
	struct room_lock lock = room_lock(shard, errand_name(errand));

	if (!errand->refusal && adjoins(lock.room, errand)) {
		lock.room->feed->floor = errand->past.after;
		lock.room->feed->has_all_past = errand->past.is_all;
		history_prepend(&lock, &errand->past.batches);
	}
	release_waiters(&lock, errand->refusal);
	room_unlock(&lock);
	history_fit_memory(shard);
}
