/* Who is in a room, on every worker, and the notices that tell the members who ask.
 *
 * Threading: these work on the room in hand.
 */
#pragma once

#include "core/feed.h"
#include "core/mirror.h"
#include "core/query.h"

/* The most members that any protocol lists. */
#define ROSTER_LISTED_MAX 1000

/* The member is seated in its worker's audience throughout. */
void roster_add(const struct room_lock *lock, struct member *member);
void roster_remove(const struct room_lock *lock, struct member *member);
/* Takes up the session's new name. Others see the old one leave and the new one join. */
void roster_rename(const struct room_lock *lock, struct member *member, const struct name *old);

/* Visits at most `max` of this node's members, earliest first. */
void roster_visit(const struct room *room, uint32_t max, roster_visitor *visit, void *context);

/* The least that a member must have asked for to be told of a change now. */
enum presence roster_presence_needed(const struct room *room);
/* How many of this node's members have asked for that much. */
uint32_t roster_listeners(const struct room *room);
/* Sends a notice, which it borrows, to the members who have asked for at least `needed`. */
void roster_post_notice(const struct room_lock *lock, struct session *publisher,
			struct batch *notice, enum presence needed);

/* Readies a shared room for a member who wants notices: see core/dossier.h. It follows
 * feed_await(), and takes the room's lock itself. */
enum refusal roster_await_mirror(struct session *session, const struct join_request *request);

static inline const struct mirror *roster_mirror(const struct room *room)
{
	return room->feed ? room->feed->mirror : NULL;
}

/* With the members on other nodes, where those are known. */
static inline uint32_t roster_count(const struct room *room)
{
	return room->member_count + (roster_mirror(room) ? roster_mirror(room)->count : 0);
}
