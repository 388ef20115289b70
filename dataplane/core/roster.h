/* Who is in a room, on every worker, and the notices that tell the members who ask.
 *
 * Threading: these work on the room in hand.
 */
#pragma once

#include "core/room.h"

/* The member is seated in its worker's audience throughout. */
void roster_add(const struct room_lock *lock, struct member *member);
void roster_remove(const struct room_lock *lock, struct member *member);
/* Takes up the session's new name. Others see the old one leave and the new one join. */
void roster_rename(const struct room_lock *lock, struct member *member, const struct name *old);
