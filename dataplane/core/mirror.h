/* A mirror: the members that a shared room has on other nodes. The presence desk keeps one for each
 * room in which somebody here wants notices. A change is in the mirror before its notice is made,
 * so a list that is read from it is never older than a notice that has been delivered.
 *
 * Threading: it is under its room's lock, whether or not the room still exists.
 * Ownership: it is the desk's. The room's feed points to it once it has been filled.
 */
#pragma once

#include "core/member.h"
#include "core/roll.h"

struct hub;

struct mirror {
	struct list members;
	uint32_t count;
};

struct remote_member {
	struct list in_mirror;
	struct roll_entry entry;
};

/* These are all that the presence desk does to rooms. Each takes the locks that it needs. */

/* Adds or removes a member. Returns the least that a member here must have asked for to be told,
 * or PRESENCE_NONE if nobody is to be. */
enum presence mirror_change(struct hub *hub, struct bytes room, struct mirror *mirror,
			    struct remote_member *member, bool has_joined);
/* Does nothing if the room has gone. */
void mirror_attach(struct hub *hub, struct bytes room, struct mirror *mirror);
/* Returns false, and leaves it, if a member wants notices or a join is under way. */
bool mirror_detach(struct hub *hub, struct bytes room);

/* Writes at most `max` of this node's members, earliest first, and gives how many there are. */
uint32_t mirror_roll_members(struct hub *hub, enum space space, struct bytes name, uint32_t max,
			     struct writer *out);
/* Writes this node's shared rooms that have members and match. Returns whether all of them fit; if
 * not, `out` holds those that did. */
bool mirror_roll_rooms(struct hub *hub, enum space space, struct bytes glob, struct writer *out);
