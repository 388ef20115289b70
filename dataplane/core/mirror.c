#include "core/mirror.h"

#include "core/feed.h"
#include "core/glob.h"
#include "core/roster.h"

enum presence mirror_change(struct hub *hub, struct bytes room, struct mirror *mirror,
			    struct remote_member *member, bool has_joined)
{
	struct room_lock lock = room_peek(hub, SPACE_ROOMS, room);
	enum presence needed = PRESENCE_NONE;

	if (has_joined) {
		list_append(&mirror->members, &member->in_mirror);
		mirror->count++;
	}
	if (lock.room && roster_mirror(lock.room) && roster_listeners(lock.room))
		needed = roster_presence_needed(lock.room);
	if (!has_joined) {
		list_remove(&member->in_mirror);
		mirror->count--;
	}
	room_end_peek(&lock);
	return needed;
}

void mirror_attach(struct hub *hub, struct bytes room, struct mirror *mirror)
{
	struct room_lock lock = room_peek(hub, SPACE_ROOMS, room);

	if (lock.room && lock.room->feed)
		lock.room->feed->mirror = mirror;
	room_end_peek(&lock);
}

bool mirror_detach(struct hub *hub, struct bytes room)
{
	struct room_lock lock = room_peek(hub, SPACE_ROOMS, room);
	struct feed *feed = lock.room ? lock.room->feed : NULL;
	bool is_wanted = feed && (feed->pins || lock.room->presence_counts[PRESENCE_NONE] <
							lock.room->member_count);

	if (feed && !is_wanted)
		feed->mirror = NULL;
	room_end_peek(&lock);
	return !is_wanted;
}

static void put_member(void *out, struct bytes name, uint64_t session_id, bool is_vouched)
{
	roll_put(out, (struct roll_entry){ session_id, is_vouched ? ROLL_VOUCHED : 0, name });
}

uint32_t mirror_roll_members(struct hub *hub, enum space space, struct bytes name, uint32_t max,
			     struct writer *out)
{
	struct room_lock lock = room_peek(hub, space, name);
	uint32_t count = lock.room && lock.room->feed ? lock.room->member_count : 0;

	if (count)
		roster_visit(lock.room, max, put_member, out);
	room_end_peek(&lock);
	return count;
}

static bool roll_stripe(const struct stripe *stripe, enum space space, struct bytes glob,
			struct writer *out)
{
	list_for_each (node, &stripe->rooms) {
		const struct room *room = container_of(node, struct room, in_stripe);

		if (!room->member_count)
			break;
		if (!room->feed || room->space != space || !glob_matches(glob, room_name(room)))
			continue;
		if (out->len + ROLL_ENTRY_HEAD_BYTES + room->name_len > out->capacity)
			return false;
		roll_put(out, (struct roll_entry){ room->member_count, 0, room_name(room) });
	}
	return true;
}

bool mirror_roll_rooms(struct hub *hub, enum space space, struct bytes glob, struct writer *out)
{
	bool is_whole = true;

	for (unsigned stripe = 0; stripe < STRIPES && is_whole; stripe++) {
		struct room_lock lock = room_peek_stripe(hub, stripe);

		is_whole = roll_stripe(lock.stripe, space, glob, out);
		room_end_peek(&lock);
	}
	return is_whole;
}
