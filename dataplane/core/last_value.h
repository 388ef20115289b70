/* A room's last value: one message kept apart from history, and never evicted to make room.
 *
 * Threading: these work on the room in hand.
 */
#pragma once

#include "core/room.h"

/* Takes a reference of its own on `batch`. On a refusal the earlier value stays. */
enum refusal last_value_set(const struct room_lock *lock, struct batch *batch,
			    uint64_t lifetime_ns);
void last_value_clear(const struct room_lock *lock);
/* Clears a value whose lifetime is over. */
void last_value_expire(const struct room_lock *lock);
