/* How workers reach each other: a queue that any thread may post to and one worker empties.
 *
 * Letters are intrusive, so posting never fails or waits. Whoever posts them bounds their number.
 * Two posts that are ordered, by a lock or by a thread, are taken in that order.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/macros.h"

enum letter_kind {
	LETTER_DELIVERY,
	LETTER_CREDIT,
	LETTER_DATAGRAM,
	LETTER_ARRIVAL,
	LETTER_ERRAND,
	LETTER_NEWS,
	LETTER_FOLLOWED, /* an ERRAND_FOLLOW that succeeded, for the relay */
};

struct letter {
	struct letter *next;
	enum letter_kind kind;
};

struct inbox {
	struct letter *_Atomic newest;
};

/* Letters that their worker has taken but not yet opened. Zeroed, it is empty. */
struct letter_queue {
	struct letter *first, *last;
};

void inbox_post(struct inbox *inbox, struct letter *letter);
/* Returns a chain of all that was posted, oldest first. */
struct letter *inbox_take_all(struct inbox *inbox);

static inline bool inbox_is_empty(const struct inbox *inbox)
{
	return !atomic_load(&inbox->newest);
}

/* Appends all that was posted to a queue. */
void inbox_move_to(struct inbox *inbox, struct letter_queue *queue);

void letter_queue_push(struct letter_queue *queue, struct letter *letter);
/* NULL when empty. */
struct letter *letter_queue_pop(struct letter_queue *queue);
