/* A hierarchical timer wheel with ticks of a millisecond. It reads no clock: the caller passes
 * the time in. A timer never fires early.
 *
 * Threading: a wheel belongs to one worker.
 * Ownership: the wheel borrows its timers. Cancel one before releasing the object that embeds it.
 */
#pragma once

#include "base/list.h"

#define WHEEL_SLOT_BITS 6
#define WHEEL_SLOTS (1 << WHEEL_SLOT_BITS)
#define WHEEL_LEVELS 8 /* enough for every time that fits in 64 bits of nanoseconds */

struct timer {
	struct list in_slot;
	uint64_t due_tick;
	void (*fire)(struct timer *timer);
};

struct wheel {
	uint64_t tick;
	uint64_t occupied[WHEEL_LEVELS]; /* a bit for each slot that may hold a timer */
	struct list slots[WHEEL_LEVELS][WHEEL_SLOTS];
	struct list reached; /* from slots whose time has come: to fire, or to move down a level */
};

void timer_init(struct timer *timer, void (*fire)(struct timer *timer));
/* Harmless on a timer that is not armed. */
void timer_cancel(struct timer *timer);

void wheel_init(struct wheel *wheel, uint64_t now_ns);
/* Arming an armed timer moves it. */
void wheel_arm(struct wheel *wheel, struct timer *timer, uint64_t due_ns);
/* Handles at most `budget` timers, so that a mass expiry cannot stall the loop. */
void wheel_advance(struct wheel *wheel, uint64_t now_ns, unsigned budget);
/* No timer is due before this time. NEVER if none is armed. */
uint64_t wheel_next_ns(const struct wheel *wheel);
