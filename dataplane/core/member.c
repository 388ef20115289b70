#include "core/member.h"

#include "core/access.h"
#include "core/audience.h"
#include "core/feed.h"
#include "core/latest.h"
#include "core/replay.h"
#include "core/roster.h"

struct bytes member_room(const struct member *member)
{
	return member->audience->entry.glob;
}

enum space member_space(const struct member *member)
{
	return member->audience->space;
}

static struct room_lock lock_room_of(const struct member *member)
{
	return room_lock_in(member->session->shard, member_space(member), member_room(member));
}

/* Searches the shorter of the two lists: a session in many rooms is seldom in a crowded one. */
struct member *member_find(struct session *session, struct bytes room, enum space space)
{
	const struct shard *shard = session->shard;
	struct audience *audience =
		audience_find(shard, room, hub_hash_in(shard->hub, space, room));

	if (!audience)
		return NULL;
	if (audience->count < session->member_count) {
		for (uint32_t seat = 0; seat < audience->count; seat++)
			if (audience->seats[seat]->session == session)
				return audience->seats[seat];
		return NULL;
	}
	list_for_each (node, &session->members) {
		struct member *member = container_of(node, struct member, in_session);

		if (member->audience == audience)
			return member;
	}
	return NULL;
}

static enum delivery delivery_for(const struct shard *shard, const struct join_request *request)
{
	if (request->is_pattern)
		return DELIVERY_ALL;
	if (request->delivery == DELIVERY_AS_ROOM)
		return room_policy_for(shard->settings, request->room)->delivery;
	return request->delivery;
}

static bool add_latest(struct shard *shard, struct member *member)
{
	member->latest = heap_alloc(&shard->heap, sizeof(*member->latest));
	if (!member->latest)
		return false;
	*member->latest = (struct latest){ 0 };
	list_init(&member->latest->node);
	return true;
}

/* This worker's part of a join. */
static enum refusal seat(struct session *session, const struct join_request *request,
			 struct member **seated)
{
	struct shard *shard = session->shard;
	struct member *member = pool_take(&shard->members);

	if (!member)
		return REFUSAL_WORKER_FULL;
	*member = (struct member){ .session = session,
				   .presence = (uint8_t)request->presence,
				   .skips_own = request->skips_own };
	if ((delivery_for(shard, request) == DELIVERY_LATEST && !add_latest(shard, member)) ||
	    !audience_seat(shard, member, request->room, join_space(request))) {
		heap_free(&shard->heap, member->latest);
		pool_give(&shard->members, member);
		return REFUSAL_NO_MEMORY;
	}
	list_append(&session->members, &member->in_session);
	session->member_count++;
	*seated = member;
	return REFUSAL_NONE;
}

static void unseat(struct member *member)
{
	struct session *session = member->session;
	struct shard *shard = session->shard;

	if (member->latest)
		latest_drop(session, member->latest);
	heap_free(&shard->heap, member->latest);
	list_remove(&member->in_session);
	session->member_count--;
	audience_unseat(shard, member);
	pool_give(&shard->members, member);
}

static void tell_joined(struct session *session, const struct admission *admission)
{
	shard_count(session->shard, joins, 1);
	if (session->codec->joined)
		session->codec->joined(session, admission);
}

/* A resume is whole or refused. A last value stands by itself, so it is sent either way. */
static void welcome(struct session *session, const struct join_request *request,
		    struct admission *admission, struct replay *replay)
{
	if (admission->gap ||
	    (!replay_fit_backlog(replay, session) && request->after != AFTER_RECENT)) {
		admission->gap = true;
		replay_drop_history(replay, session->shard);
		shard_count(session->shard, gaps, 1);
	} else {
		admission->position.sequence = replay->after - (replay->last_value != NULL);
		shard_count(session->shard, resumes, request->after != AFTER_NOW);
	}
	tell_joined(session, admission);
	replay_deliver(replay, session);
}

/* Enrolling and taking the replay under one hold of the lock is what leaves no hole and no repeat
 * between the replay and the live messages. */
static enum refusal enter_room(struct member *member, const struct join_request *request,
			       struct batch *shared_value)
{
	struct room_lock lock = lock_room_of(member);
	enum refusal refusal = room_ensure(&lock, request->room);
	struct admission admission = { .room = request->room,
				       .tag = request->tag,
				       .delivery =
					       member->latest ? DELIVERY_LATEST : DELIVERY_ALL };
	struct replay replay = { 0 };

	if (!refusal) {
		roster_add(&lock, member);
		admission.gap = !replay_take_for_join(&replay, &lock, request, shared_value);
		admission.position = lock.room->newest;
		admission.members = roster_count(lock.room);
	}
	room_unlock(&lock);
	if (!refusal)
		welcome(member->session, request, &admission, &replay);
	return refusal;
}

static bool is_shared_pattern(const struct member *member)
{
	return uplink_shares(member->session->shard->hub->uplink, SPACE_PATTERNS,
			     member_room(member));
}

static enum refusal enter_pattern(struct member *member, const struct join_request *request)
{
	enum refusal refusal = interests_add(member->session->shard, request->room);

	if (refusal)
		return refusal;
	if (is_shared_pattern(member))
		feed_pin(member->session->shard, SPACE_PATTERNS, request->room);
	tell_joined(member->session, &(struct admission){ .room = request->room,
							  .tag = request->tag,
							  .delivery = DELIVERY_ALL,
							  .is_pattern = true });
	return REFUSAL_NONE;
}

static enum refusal prepare(struct session *session, const struct join_request *request,
			    struct batch **shared_value)
{
	enum refusal refusal;

	if (member_find(session, request->room, join_space(request)))
		return REFUSAL_ALREADY_MEMBER;
	if (session->member_count >= session->shard->settings->session_rooms)
		return REFUSAL_TOO_MANY_JOINS;
	refusal = feed_await(session, request, false, shared_value);
	return refusal ? refusal : roster_await_mirror(session, request);
}

void member_prepare_join(struct session *session, const struct join_request *request)
{
	struct batch *unused;

	if (session->shard->hub->uplink)
		prepare(session, request, &unused);
}

static enum refusal join(struct session *session, const struct join_request *request)
{
	struct batch *shared_value;
	struct member *member;
	enum refusal refusal = prepare(session, request, &shared_value);

	if (refusal)
		return refusal;
	/* A pattern has no ticket to tell it from what was published before it. */
	if (request->is_pattern)
		shard_catch_up(session->shard);
	refusal = seat(session, request, &member);
	if (refusal)
		return refusal;
	refusal = request->is_pattern ? enter_pattern(member, request)
				      : enter_room(member, request, shared_value);
	if (refusal)
		unseat(member);
	return refusal;
}

enum refusal member_join(struct session *session, const struct join_request *request)
{
	enum refusal refusal = request->is_pattern
				       ? access_check_pattern(session, request->room)
				       : access_check_right(session, RIGHT_JOIN, request->room);

	publish_commit(session->shard);
	return refusal ? refusal : refuse(session->shard, join(session, request));
}

/* From here on, publishers no longer count the member. */
static void withdraw(struct member *member)
{
	struct shard *shard = member->session->shard;
	struct room_lock lock;

	if (member_space(member) == SPACE_PATTERNS) {
		interests_remove(shard, member_room(member), member->audience->count == 1);
		if (is_shared_pattern(member))
			feed_unpin(shard, SPACE_PATTERNS, member_room(member));
		return;
	}
	lock = lock_room_of(member);
	roster_remove(&lock, member);
	room_unlock(&lock);
}

enum refusal member_leave(struct session *session, struct bytes room, enum space space)
{
	struct member *member = member_find(session, room, space);

	publish_commit(session->shard);
	if (!member)
		return refuse(session->shard, REFUSAL_NOT_MEMBER);
	withdraw(member);
	shard_catch_up(session->shard);
	if (member->latest && member->latest->block)
		latest_queue(session, member->latest);
	unseat(member);
	return REFUSAL_NONE;
}

void member_leave_all(struct session *session)
{
	list_for_each (node, &session->members) {
		struct member *member = container_of(node, struct member, in_session);

		withdraw(member);
		unseat(member);
	}
}

void member_rename_all(struct session *session, const struct name *old)
{
	list_for_each (node, &session->members) {
		struct member *member = container_of(node, struct member, in_session);
		struct room_lock lock;

		if (member_space(member) == SPACE_PATTERNS)
			continue;
		lock = lock_room_of(member);
		roster_rename(&lock, member, old);
		room_unlock(&lock);
	}
	shard_spend(session, session->member_count);
}
