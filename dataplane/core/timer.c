#include "core/timer.h"

#define TICK_NS NS_PER_MS

void timer_init(struct timer *timer, void (*fire)(struct timer *timer))
{
	list_init(&timer->in_slot);
	timer->fire = fire;
}

void timer_cancel(struct timer *timer)
{
	list_remove(&timer->in_slot);
}

void wheel_init(struct wheel *wheel, uint64_t now_ns)
{
	wheel->tick = now_ns / TICK_NS;
	list_init(&wheel->reached);
	for (unsigned level = 0; level < WHEEL_LEVELS; level++) {
		wheel->occupied[level] = 0;
		for (unsigned slot = 0; slot < WHEEL_SLOTS; slot++)
			list_init(&wheel->slots[level][slot]);
	}
}

/* Read as numbers in base WHEEL_SLOTS, the timer's tick and the wheel's first differ in one digit.
 * That digit's place is the level and its value the slot, so all of a level is due before any of
 * the next. */
static void place(struct wheel *wheel, struct timer *timer)
{
	unsigned highest_bit = 63 - (unsigned)__builtin_clzll(timer->due_tick ^ wheel->tick);
	unsigned level = highest_bit / WHEEL_SLOT_BITS;
	unsigned slot = (timer->due_tick >> (level * WHEEL_SLOT_BITS)) % WHEEL_SLOTS;

	list_append(&wheel->slots[level][slot], &timer->in_slot);
	wheel->occupied[level] |= UINT64_C(1) << slot;
}

void wheel_arm(struct wheel *wheel, struct timer *timer, uint64_t due_ns)
{
	uint64_t due_tick = due_ns / TICK_NS + (due_ns % TICK_NS != 0);

	timer_cancel(timer);
	timer->due_tick = MAX(due_tick, wheel->tick + 1);
	place(wheel, timer);
}

struct next_slot {
	uint64_t tick; /* when it starts; NEVER if the wheel is empty */
	unsigned level, slot;
};

static struct next_slot find_next_slot(const struct wheel *wheel)
{
	for (unsigned level = 0; level < WHEEL_LEVELS; level++) {
		unsigned shift = level * WHEEL_SLOT_BITS, slot;
		uint64_t higher_digits;

		if (!wheel->occupied[level])
			continue;
		slot = (unsigned)__builtin_ctzll(wheel->occupied[level]);
		higher_digits = (wheel->tick >> shift) & ~(uint64_t)(WHEEL_SLOTS - 1);
		return (struct next_slot){ (higher_digits | slot) << shift, level, slot };
	}
	return (struct next_slot){ .tick = NEVER };
}

/* Moves the wheel to the next slot that has begun, or else to the present. */
static bool reach_next_slot(struct wheel *wheel, uint64_t now_tick)
{
	struct next_slot next = find_next_slot(wheel);

	if (next.tick > now_tick) {
		wheel->tick = MAX(wheel->tick, now_tick);
		return false;
	}
	wheel->tick = next.tick;
	wheel->occupied[next.level] &= ~(UINT64_C(1) << next.slot);
	list_take_all(&wheel->reached, &wheel->slots[next.level][next.slot]);
	return true;
}

void wheel_advance(struct wheel *wheel, uint64_t now_ns, unsigned budget)
{
	while (budget) {
		struct timer *timer = list_first(&wheel->reached, struct timer, in_slot);

		if (!timer) {
			if (!reach_next_slot(wheel, now_ns / TICK_NS))
				return;
			continue;
		}
		budget--;
		timer_cancel(timer);
		if (timer->due_tick <= wheel->tick)
			timer->fire(timer);
		else
			place(wheel, timer);
	}
}

uint64_t wheel_next_ns(const struct wheel *wheel)
{
	uint64_t tick = list_is_empty(&wheel->reached) ? find_next_slot(wheel).tick : wheel->tick;

	return tick > NEVER / TICK_NS ? NEVER : tick * TICK_NS;
}
