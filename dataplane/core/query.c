#include "core/query.h"

#include "core/access.h"
#include "core/feed.h"
#include "core/history.h"
#include "core/last_value.h"
#include "core/replay.h"

static enum refusal check_right(struct session *session, enum right right, struct bytes room)
{
	enum refusal refusal = access_check_right(session, right, room);

	publish_commit(session->shard);
	return refusal;
}

/* Nothing in the room has expired. */
static struct room_lock take_in_hand(struct shard *shard, struct bytes room)
{
	struct room_lock lock = room_lock(shard, room);

	if (lock.room) {
		history_expire(&lock);
		last_value_expire(&lock);
	}
	return lock;
}

static void visit_members(const struct room *room, uint32_t max, roster_visitor *visit,
			  void *context)
{
	list_for_each (node, &room->members) {
		const struct member *member = container_of(node, struct member, in_room);
		const struct name *name = member->session->name;
		uint64_t id = member->session->id;
		uint8_t spare[MEMBER_NAME_MAX];

		if (max-- == 0)
			return;
		visit(context, name_text(name, id, spare), id, name_is_vouched(name));
	}
}

enum refusal query_roster(struct session *session, struct bytes room, uint32_t max,
			  roster_visitor *visit, void *context, uint32_t *total)
{
	struct room_lock lock;
	enum refusal refusal = check_right(session, RIGHT_JOIN, room);

	if (refusal)
		return refusal;
	lock = take_in_hand(session->shard, room);
	*total = lock.room ? lock.room->member_count : 0;
	if (lock.room)
		visit_members(lock.room, max, visit, context);
	room_unlock(&lock);
	shard_spend(session, MIN(*total, max));
	return REFUSAL_NONE;
}

struct name_visit {
	query_visitor *visit;
	void *context;
};

static void visit_name(void *context, struct bytes name, uint64_t session_id UNUSED,
		       bool is_vouched UNUSED)
{
	const struct name_visit *names = context;

	names->visit(names->context, name, 1);
}

enum refusal query_members(struct session *session, struct bytes room, uint32_t max,
			   query_visitor *visit, void *context, uint32_t *total)
{
	return query_roster(session, room, max, visit_name, &(struct name_visit){ visit, context },
			    total);
}

/* Counts `left` down for each room that it visits, and returns how many it looked at. */
static uint32_t visit_rooms(const struct stripe *stripe, enum space space, const struct pass *pass,
			    uint32_t *left, query_visitor *visit, void *context)
{
	uint32_t seen = 0;

	list_for_each (node, &stripe->rooms) {
		const struct room *room = container_of(node, struct room, in_stripe);

		if (!*left || !room->member_count)
			break;
		seen++;
		if (room->space == space &&
		    (!pass || pass_grants(pass, RIGHT_JOIN, room_name(room)))) {
			visit(context, room_name(room), room->member_count);
			--*left;
		}
	}
	return seen;
}

static enum refusal visit_stripes(struct session *session, enum space space, uint32_t max,
				  query_visitor *visit, void *context)
{
	uint64_t steps = STRIPES;

	publish_commit(session->shard);
	if (!access_is_admitted(session))
		return refuse(session->shard, REFUSAL_DENIED);
	for (unsigned stripe = 0; stripe < STRIPES && max; stripe++) {
		struct room_lock lock = room_lock_stripe(session->shard, stripe);

		steps +=
			visit_rooms(lock.stripe, space, access_pass(session), &max, visit, context);
		room_unlock(&lock);
	}
	shard_spend(session, steps);
	return REFUSAL_NONE;
}

enum refusal query_rooms(struct session *session, uint32_t max, query_visitor *visit, void *context)
{
	return visit_stripes(session, SPACE_ROOMS, max, visit, context);
}

enum refusal query_space(struct session *session, enum space space, query_visitor *visit,
			 void *context)
{
	return visit_stripes(session, space, UINT32_MAX, visit, context);
}

uint32_t query_member_count(struct session *session, enum space space, struct bytes name)
{
	struct room_lock lock;
	uint32_t count;

	publish_commit(session->shard);
	lock = room_lock_in(session->shard, space, name);
	count = lock.room ? lock.room->member_count : 0;
	room_unlock(&lock);
	return count;
}

/* Unless it refuses, the lock is held, and the room has what such a join would replay. */
static enum refusal look_back(struct session *session, const struct join_request *options,
			      struct room_lock *lock, struct batch **shared_value)
{
	enum refusal refusal = check_right(session, RIGHT_JOIN, options->room);

	if (!refusal)
		refusal = refuse(session->shard, feed_await(session, options, true, shared_value));
	if (!refusal)
		*lock = take_in_hand(session->shard, options->room);
	return refusal;
}

enum refusal query_history(struct session *session, struct bytes room, uint64_t count,
			   uint64_t *queued)
{
	const struct join_request recent = { .room = room, .after = AFTER_RECENT, .recent = count };
	struct replay replay = { 0 };
	struct room_lock lock;
	struct batch *unused;
	enum refusal refusal = look_back(session, &recent, &lock, &unused);

	if (refusal)
		return refusal;
	if (lock.room && !replay_take(&replay, &lock, history_before(lock.room, count)))
		refusal = REFUSAL_NO_MEMORY;
	room_unlock(&lock);
	replay_fit_backlog(&replay, session);
	*queued = replay_deliver(&replay, session);
	return refuse(session->shard, refusal);
}

/* Returns false when out of memory. */
static bool take_past(const struct room_lock *lock, const struct join_request *options,
		      struct batch *shared_value, struct past *past)
{
	const struct room *room = lock->room;
	bool has_start = options->after == AFTER_LAST_VALUE ? shared_value || room->last_value
							    : options->after != AFTER_NOW;

	past->has_room = true;
	past->newest = room->newest;
	past->gap = has_start && !replay_take_for_join(&past->replay, lock, options, shared_value);
	return (has_start && !past->gap) || replay_take(&past->replay, lock, history_horizon(room));
}

/* With no place to start from, a shared room needs all of its history. */
static enum refusal look_far_enough(struct session *session, const struct join_request *options,
				    struct room_lock *lock, struct batch **shared_value)
{
	const struct join_request all = { .room = options->room,
					  .after = AFTER_RECENT,
					  .recent = UINT64_MAX };
	enum refusal refusal = look_back(session, options, lock, shared_value);

	if (refusal || options->after == AFTER_POSITION || *shared_value || !lock->room ||
	    !lock->room->feed)
		return refusal;
	room_unlock(lock);
	return look_back(session, &all, lock, shared_value);
}

enum refusal query_past(struct session *session, const struct join_request *options,
			struct past *past)
{
	struct batch *shared_value = NULL;
	struct room_lock lock;
	enum refusal refusal = look_far_enough(session, options, &lock, &shared_value);

	*past = (struct past){ .gap = options->after == AFTER_POSITION };
	if (refusal)
		return refusal;
	if (lock.room && !take_past(&lock, options, shared_value, past))
		refusal = REFUSAL_NO_MEMORY;
	room_unlock(&lock);
	shard_spend(session, past->replay.count);
	return refuse(session->shard, refusal);
}

static bool is_shared(const struct session *session, struct bytes room)
{
	return uplink_shares(session->shard->hub->uplink, SPACE_ROOMS, room);
}

static enum refusal get_shared_value(struct session *session, struct bytes room,
				     struct batch **value)
{
	struct errand *answer;
	enum refusal refusal = dossier_ask(session, ERRAND_GET_VALUE, SPACE_ROOMS, room, &answer);

	*value = !refusal && answer->batch ? batch_hold(answer->batch) : NULL;
	return refuse(session->shard, refusal);
}

enum refusal query_last_value(struct session *session, struct bytes room, struct batch **value)
{
	enum refusal refusal = check_right(session, RIGHT_JOIN, room);
	struct room_lock lock;

	if (refusal)
		return refusal;
	if (is_shared(session, room))
		return get_shared_value(session, room, value);
	lock = take_in_hand(session->shard, room);
	*value = lock.room && lock.room->last_value ? batch_hold(lock.room->last_value) : NULL;
	room_unlock(&lock);
	return REFUSAL_NONE;
}

void query_prepare_clear(struct session *session, struct bytes room)
{
	struct errand *unused;

	if (is_shared(session, room))
		dossier_ask(session, ERRAND_CLEAR_VALUE, SPACE_ROOMS, room, &unused);
}

/* A request that names a room twice finds a value only the first time. */
static enum refusal clear_shared_value(struct session *session, struct bytes room, bool *had_one)
{
	struct errand *answer;
	enum refusal refusal = dossier_ask(session, ERRAND_CLEAR_VALUE, SPACE_ROOMS, room, &answer);

	if (refusal)
		return refuse(session->shard, refusal);
	*had_one = answer->count;
	answer->count = 0;
	return REFUSAL_NONE;
}

enum refusal query_clear_last_value(struct session *session, struct bytes room, bool *had_one)
{
	enum refusal refusal = check_right(session, RIGHT_PUBLISH, room);
	struct room_lock lock;

	if (refusal)
		return refusal;
	if (is_shared(session, room))
		return clear_shared_value(session, room, had_one);
	lock = take_in_hand(session->shard, room);
	*had_one = lock.room && lock.room->last_value;
	if (lock.room)
		last_value_clear(&lock);
	room_unlock(&lock);
	return REFUSAL_NONE;
}
