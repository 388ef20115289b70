/* What a room remembers of its recent messages, bounded by count, age and the memory of all rooms.
 *
 * Threading: those that take a lock work on the room in hand.
 */
#pragma once

#include "core/room.h"

/* `batch` is the room's newest. Takes a reference of its own, if it keeps it. */
void history_append(const struct room_lock *lock, struct batch *batch);
/* Takes a list of batches, oldest first, that come just before all that it has. */
void history_prepend(const struct room_lock *lock, struct list *batches);
void history_clear(const struct room_lock *lock);
/* Drops what is older than the room's policy allows. */
void history_expire(const struct room_lock *lock);
/* Every message after this sequence is in the history. */
uint64_t history_horizon(const struct room *room);
/* How many messages that is. */
uint64_t history_length(const struct room *room);
/* The sequence that this many of the newest messages follow, or all if there are fewer. */
uint64_t history_before(const struct room *room, uint64_t messages);

/* With no lock held: drops the oldest batches of all rooms until they fit in history.memory. */
void history_fit_memory(struct shard *shard);
/* Gives back what the worker has reserved and not used, which may be too much for a new limit. */
void history_return_spare(struct shard *shard);
/* Without what the workers have only reserved. Any thread may call it. */
uint64_t history_used_bytes(const struct hub *hub);
