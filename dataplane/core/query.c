#include "core/query.h"

#include "core/access.h"
#include "core/feed.h"
#include "core/glob.h"
#include "core/history.h"
#include "core/last_value.h"
#include "core/replay.h"
#include "core/roster.h"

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

/* Gives NULL for a local room. */
static enum refusal ask_others(struct session *session, enum errand_kind kind, enum space space,
			       struct bytes name, struct errand **answer)
{
	*answer = NULL;
	if (!uplink_shares(session->shard->hub->uplink, space, name))
		return REFUSAL_NONE;
	return refuse(session->shard, dossier_ask(session, kind, space, name, answer));
}

static struct cursor roll_of(const struct errand *answer)
{
	struct batch *batch = answer ? answer->batch : NULL;

	return cursor_over(batch ? bytes_of(batch_body(batch), batch->body_len)
				 : bytes_of(NULL, 0));
}

/* Notices may have overtaken the answer, but never the mirror. Returns how many there are. */
static uint32_t visit_others(const struct mirror *mirror, const struct errand *answer, uint32_t max,
			     roster_visitor *visit, void *context)
{
	struct cursor roll = roll_of(answer);
	struct roll_entry entry;

	if (!mirror) {
		while (max-- && roll_take(&roll, &entry))
			visit(context, entry.text, entry.number, entry.flags & ROLL_VOUCHED);
		return answer->count;
	}
	for (struct list *node = mirror->members.next; node != &mirror->members && max--;
	     node = node->next) {
		entry = container_of(node, struct remote_member, in_mirror)->entry;
		visit(context, entry.text, entry.number, entry.flags & ROLL_VOUCHED);
	}
	return mirror->count;
}

enum refusal query_roster(struct session *session, struct bytes room, uint32_t max,
			  roster_visitor *visit, void *context, uint32_t *total)
{
	struct room_lock lock;
	struct errand *answer;
	enum refusal refusal = check_right(session, RIGHT_JOIN, room);

	if (!refusal)
		refusal = ask_others(session, ERRAND_LIST_MEMBERS, SPACE_ROOMS, room, &answer);
	if (refusal)
		return refusal;
	lock = take_in_hand(session->shard, room);
	*total = lock.room ? lock.room->member_count : 0;
	if (lock.room)
		roster_visit(lock.room, max, visit, context);
	if (answer)
		*total += visit_others(lock.room ? roster_mirror(lock.room) : NULL, answer,
				       max - MIN(max, *total), visit, context);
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

struct room_visit {
	enum space space;
	struct bytes glob;
	const struct pass *pass;
	uint32_t left; /* rooms that may still be visited */
	query_visitor *visit;
	void *context;
	uint64_t steps;
	bool lacks_some; /* of the shared rooms, which were too many to gather */
};

static void visit_room(struct room_visit *rooms, struct bytes name, uint32_t members)
{
	if ((rooms->pass && !pass_grants(rooms->pass, RIGHT_JOIN, name)) ||
	    !glob_matches(rooms->glob, name))
		return;
	rooms->visit(rooms->context, name, members);
	rooms->left--;
}

static void visit_local_rooms(struct room_visit *rooms, const struct stripe *stripe)
{
	list_for_each (node, &stripe->rooms) {
		const struct room *room = container_of(node, struct room, in_stripe);

		if (!rooms->left || !room->member_count)
			break;
		rooms->steps++;
		if (room->space == rooms->space && !room->feed)
			visit_room(rooms, room_name(room), room->member_count);
	}
}

static enum refusal visit_shared_rooms(struct session *session, struct room_visit *rooms)
{
	const struct uplink *uplink = session->shard->hub->uplink;
	struct roll_entry entry;
	struct errand *answer;
	enum refusal refusal;

	if (!uplink_shares(uplink, SPACE_PATTERNS, rooms->glob))
		return REFUSAL_NONE;
	refusal = dossier_ask(session, ERRAND_LIST_ROOMS, rooms->space, rooms->glob, &answer);
	if (refusal)
		return refusal;
	for (struct cursor roll = roll_of(answer); rooms->left && roll_take(&roll, &entry);
	     rooms->steps++)
		if (uplink_covers(uplink, rooms->space, entry.text))
			visit_room(rooms, entry.text, (uint32_t)entry.number);
	rooms->lacks_some = answer->count;
	return REFUSAL_NONE;
}

static enum refusal visit_rooms(struct session *session, struct room_visit *rooms)
{
	enum refusal refusal;

	publish_commit(session->shard);
	rooms->pass = access_pass(session);
	refusal = access_is_admitted(session) ? visit_shared_rooms(session, rooms) : REFUSAL_DENIED;
	if (refusal)
		return refuse(session->shard, refusal);
	for (unsigned stripe = 0; stripe < STRIPES && rooms->left; stripe++) {
		struct room_lock lock = room_lock_stripe(session->shard, stripe);

		visit_local_rooms(rooms, lock.stripe);
		room_unlock(&lock);
	}
	shard_spend(session, STRIPES + rooms->steps);
	return REFUSAL_NONE;
}

enum refusal query_rooms(struct session *session, uint32_t max, query_visitor *visit, void *context)
{
	return visit_rooms(session, &(struct room_visit){ .space = SPACE_ROOMS,
							  .glob = bytes_of_text("*"),
							  .left = max,
							  .visit = visit,
							  .context = context });
}

enum refusal query_space(struct session *session, enum space space, struct bytes glob,
			 query_visitor *visit, void *context)
{
	struct room_visit rooms = {
		.space = space, .glob = glob, .left = UINT32_MAX, .visit = visit, .context = context
	};
	enum refusal refusal = visit_rooms(session, &rooms);

	return rooms.lacks_some ? refuse(session->shard, REFUSAL_CLUSTER_TOO_MANY) : refusal;
}

enum refusal query_member_count(struct session *session, enum space space, struct bytes name,
				uint32_t *count)
{
	struct room_lock lock;
	struct errand *answer;
	enum refusal refusal;

	publish_commit(session->shard);
	*count = 0;
	if (!name.len || name.len > ROOM_NAME_MAX)
		return REFUSAL_NONE;
	refusal = ask_others(session, ERRAND_COUNT_MEMBERS, space, name, &answer);
	if (refusal)
		return refusal;
	lock = room_lock_in(session->shard, space, name);
	*count = (lock.room ? lock.room->member_count : 0) + (answer ? answer->count : 0);
	room_unlock(&lock);
	return REFUSAL_NONE;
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

static bool has_start_in(const struct room *room, const struct join_request *options,
			 const struct batch *shared_value)
{
	struct position start = shared_value ? shared_value->first : options->position;

	if (!shared_value && options->after != AFTER_POSITION)
		return options->after == AFTER_RECENT;
	return start.epoch == room->newest.epoch && start.sequence <= room->newest.sequence;
}

/* With no place to start from, a shared room needs all of its history. */
static enum refusal look_far_enough(struct session *session, const struct join_request *options,
				    struct room_lock *lock, struct batch **shared_value)
{
	const struct join_request all = { .room = options->room,
					  .after = AFTER_RECENT,
					  .recent = UINT64_MAX };
	enum refusal refusal = look_back(session, options, lock, shared_value);
	struct batch *unused;

	if (refusal || !lock->room || !lock->room->feed ||
	    has_start_in(lock->room, options, *shared_value))
		return refusal;
	room_unlock(lock);
	return look_back(session, &all, lock, &unused);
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
