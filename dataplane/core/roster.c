#include "core/roster.h"

#include "core/audience.h"
#include "core/parcel.h"

/* Far more than pile up while the desk is not running. */
#define REPORTS_OUT_MAX 262144

enum presence roster_presence_needed(const struct room *room)
{
	return roster_count(room) <= SMALL_ROOM_MEMBERS ? PRESENCE_SMALL_ROOM : PRESENCE_ALWAYS;
}

uint32_t roster_listeners(const struct room *room)
{
	uint32_t listeners = 0;

	for (unsigned level = roster_presence_needed(room); level <= PRESENCE_ALWAYS; level++)
		listeners += room->presence_counts[level];
	return listeners;
}

void roster_post_notice(const struct room_lock *lock, struct session *publisher,
			struct batch *notice, enum presence needed)
{
	struct parcel *parcel;

	if (!parcel_prepare(lock, notice, &parcel))
		shard_count(lock->shard, drop_presence, 1);
	if (parcel) {
		parcel->presence = needed;
		parcel_post(lock, parcel, publisher, notice);
	}
}

/* The desk counts a watch before it takes the lock to read the members, so it misses no change. */
static bool may_be_watched(const struct room_lock *lock)
{
	return lock->room->feed && lock->space == SPACE_ROOMS &&
	       lock->shard->hub->uplink->watches[lock->hash % WATCH_SLOTS];
}

/* `notice` is NULL if it could not be made. The other nodes then get their rosters anew. */
static void report(struct shard *shard, struct batch *notice)
{
	struct uplink *uplink = shard->hub->uplink;
	struct errand *errand = NULL;

	if (notice && uplink->reports_out < REPORTS_OUT_MAX)
		errand = errand_new(shard, ERRAND_REPORT, SPACE_ROOMS, bytes_of(NULL, 0));
	if (!errand) {
		uplink->has_lost_reports = true;
		return;
	}
	uplink->reports_out++;
	errand->batch = batch_hold(notice);
	errand_send(shard, errand);
}

static struct batch *notice_new(const struct room_lock *lock, const struct session *session,
				enum batch_kind kind, const struct name *name)
{
	uint8_t spare[MEMBER_NAME_MAX];
	struct batch *notice = batch_new(&lock->shard->heap, room_name(lock->room),
					 name_text(name, session->id, spare), 0);

	if (!notice) {
		shard_count(lock->shard, drop_presence, 1);
		return NULL;
	}
	notice->kind = (uint8_t)kind;
	notice->sender_id = session->id;
	notice->vouched = name_is_vouched(name);
	return notice;
}

static void announce(const struct room_lock *lock, const struct member *member,
		     enum batch_kind kind, const struct name *name)
{
	enum presence needed = roster_presence_needed(lock->room);
	bool is_wanted_here = roster_listeners(lock->room) > (member->presence >= needed);
	bool is_watched = may_be_watched(lock);
	struct batch *notice;

	if (!is_wanted_here && !is_watched)
		return;
	notice = notice_new(lock, member->session, kind, name);
	if (is_watched)
		report(lock->shard, notice);
	if (!notice)
		return;
	if (is_wanted_here)
		roster_post_notice(lock, member->session, notice, needed);
	batch_release(notice, &lock->shard->heap);
}

void roster_add(const struct room_lock *lock, struct member *member)
{
	struct room *room = lock->room;

	member->first_ticket = lock->stripe->next_ticket;
	list_append(&room->members, &member->in_room);
	if (room->member_count++ == 0) {
		list_remove(&room->in_stripe);
		list_append(lock->stripe->rooms.next, &room->in_stripe);
	}
	room->presence_counts[member->presence]++;
	room->workers |= shard_bit(lock->shard);
	announce(lock, member, BATCH_JOINED, member->session->name);
}

void roster_remove(const struct room_lock *lock, struct member *member)
{
	struct room *room = lock->room;

	announce(lock, member, BATCH_LEFT, member->session->name);
	list_remove(&member->in_room);
	if (--room->member_count == 0)
		list_move_to_end(&lock->stripe->rooms, &room->in_stripe);
	room->presence_counts[member->presence]--;
	if (member->audience->count == 1)
		room->workers &= ~shard_bit(lock->shard);
}

void roster_rename(const struct room_lock *lock, struct member *member, const struct name *old)
{
	announce(lock, member, BATCH_LEFT, old);
	announce(lock, member, BATCH_JOINED, member->session->name);
}

void roster_visit(const struct room *room, uint32_t max, roster_visitor *visit, void *context)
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

enum refusal roster_await_mirror(struct session *session, const struct join_request *request)
{
	struct room_lock lock;
	struct errand *unused;
	bool has_mirror;

	if (!request->presence || join_space(request) != SPACE_ROOMS ||
	    !uplink_shares(session->shard->hub->uplink, SPACE_ROOMS, request->room))
		return REFUSAL_NONE;
	lock = room_lock(session->shard, request->room);
	has_mirror = roster_mirror(lock.room);
	room_unlock(&lock);
	return has_mirror ? REFUSAL_NONE
			  : dossier_ask(session, ERRAND_WATCH, SPACE_ROOMS, request->room, &unused);
}
