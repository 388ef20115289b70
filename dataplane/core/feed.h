/* A feed: what keeps a shared room on this node in step with the cluster's copy.
 *
 * A room has one while it has members, or while a request needs it. Its history is then a cache of
 * the newest part of the cluster's, which is filled backwards when somebody asks for more. A
 * pattern that could match shared rooms has one too, on a room of its own in SPACE_PATTERNS.
 *
 * Threading: a feed is under its room's lock.
 */
#pragma once

#include "core/errand.h"
#include "core/room.h"

struct feed {
	struct errand *unfollow; /* made ahead, so that letting go cannot fail */
	uint64_t floor; /* every message after this sequence is in the history */
	uint32_t pins; /* errands, and a pattern's members */
	bool is_live; /* the relay gets its messages, and `newest` means something */
	bool is_fetching;
	bool has_all_past; /* that history could keep */
	struct letter_queue waiters; /* errands that wait for the fetch */
	const struct mirror *mirror; /* or NULL; see core/mirror.h */
};

/* Readies a room or pattern for this join, or for a look at what it would replay: see
 * core/dossier.h. With `is_fresh`, the room has all that was stored before the request. Gives the
 * last value, borrowed, if the request starts from one. It does nothing for a local room. */
enum refusal feed_await(struct session *session, const struct join_request *request, bool is_fresh,
			struct batch **last_value);

/* For a feed that some errand already pins. Both take the room's lock. */
void feed_pin(struct shard *shard, enum space space, struct bytes name);
void feed_unpin(struct shard *shard, enum space space, struct bytes name);

/* Puts the answer to an ERRAND_FETCH_PAST before its room's history. Takes the room's lock. */
void feed_take_past(struct shard *shard, struct errand *errand);

/* These work on the room in hand. Restarting forgets all that came before `position`. */
void feed_restart(const struct room_lock *lock, struct position position);
void feed_close(const struct room_lock *lock);
