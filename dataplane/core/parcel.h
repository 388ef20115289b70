/* A parcel: a batch on its way to the workers that have members for it.
 *
 * It is posted under the room's lock, so every worker finds a room's parcels in one order, and
 * from one thread, so every worker finds a publisher's parcels in the order sent. It takes up its
 * publisher's credit until the last worker has opened it, and then goes home to be freed.
 */
#pragma once

#include "core/room.h"

struct parcel_copy {
	struct letter letter;
	struct parcel *parcel;
};

struct parcel {
	struct batch *batch;
	uint64_t room_hash;
	uint64_t ticket;
	uint64_t pattern_workers;
	enum presence presence; /* only for members that want at least this */
	uint32_t cost;
	struct session *publisher; /* still that session only while it has this id */
	uint64_t publisher_id;
	struct letter homeward;

	/* Every worker writes to these, so they lie past the line that a fan-out keeps reading. */
	_Atomic uint32_t unopened;
	unsigned home;
	struct parcel_copy copies[];
};

_Static_assert(offsetof(struct parcel, unopened) >= CACHE_LINE, "on a line of its own");

/* A parcel for the members of the room in hand and, unless it is a notice, of the patterns that
 * match. Gives NULL in `parcel` if there are none. Returns false when out of memory. */
bool parcel_prepare(const struct room_lock *lock, const struct batch *batch,
		    struct parcel **parcel);
/* Under the same hold of the lock. Takes the parcel, and a reference of its own on `batch`. */
void parcel_post(const struct room_lock *lock, struct parcel *parcel, struct session *publisher,
		 struct batch *batch);

/* A worker has delivered its copy. */
void parcel_opened(struct shard *shard, struct parcel *parcel);
/* Opens a LETTER_CREDIT. */
void parcel_come_home(struct shard *shard, struct letter *letter);

/* Whether the session could send a parcel after `pending` more bytes. */
bool parcel_credit_covers(const struct session *session, size_t pending);

static inline struct parcel *parcel_of(struct letter *delivery)
{
	return container_of(delivery, struct parcel_copy, letter)->parcel;
}
