#include "core/roster.h"

#include "core/audience.h"
#include "core/parcel.h"

/* The least that a member must have asked for to be told of a change now. */
static enum presence presence_needed(const struct room *room)
{
	return room->member_count <= SMALL_ROOM_MEMBERS ? PRESENCE_SMALL_ROOM : PRESENCE_ALWAYS;
}

static bool others_are_watching(const struct room *room, const struct member *member)
{
	enum presence needed = presence_needed(room);
	uint32_t watching = 0;

	for (unsigned level = needed; level <= PRESENCE_ALWAYS; level++)
		watching += room->presence_counts[level];
	return watching > (member->presence >= needed);
}

/* Takes the notice. */
static bool post_notice(const struct room_lock *lock, struct session *session, struct batch *notice)
{
	struct parcel *parcel;
	bool prepared = parcel_prepare(lock, notice, &parcel);

	if (parcel) {
		parcel->presence = presence_needed(lock->room);
		parcel_post(lock, parcel, session, notice);
	}
	batch_release(notice, &lock->shard->heap);
	return prepared;
}

static void announce(const struct room_lock *lock, const struct member *member,
		     enum batch_kind kind, const struct name *name)
{
	struct session *session = member->session;
	uint8_t spare[MEMBER_NAME_MAX];
	struct batch *notice;

	if (!others_are_watching(lock->room, member))
		return;
	notice = batch_new(&lock->shard->heap, room_name(lock->room),
			   name_text(name, session->id, spare), 0);
	if (notice) {
		notice->kind = (uint8_t)kind;
		notice->sender_id = session->id;
		notice->vouched = name_is_vouched(name);
	}
	if (!notice || !post_notice(lock, session, notice))
		shard_count(lock->shard, drop_presence, 1);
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
