/* Random numbers that a seed decides, so that any failure can be run again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

struct dice {
	unsigned short state[3];
};

/* A number below `limit`, which is at most 2^31. */
static inline uint32_t dice_roll(struct dice *dice, uint64_t limit)
{
	return (uint32_t)((uint64_t)nrand48(dice->state) % limit);
}

static inline bool dice_chance(struct dice *dice, unsigned percent)
{
	return dice_roll(dice, 100) < percent;
}

static inline void dice_fill(struct dice *dice, void *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++)
		((uint8_t *)bytes)[i] = (uint8_t)dice_roll(dice, 256);
}

static inline struct dice dice_seeded(uint32_t seed)
{
	struct dice dice = { { (unsigned short)seed, (unsigned short)(seed >> 16), 0x5eed } };

	/* Neighbouring seeds start out alike. */
	for (unsigned i = 0; i < 8; i++)
		dice_roll(&dice, 2);
	return dice;
}
