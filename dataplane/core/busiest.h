/* The rooms with the most messages, found in fixed memory and with no walk of all rooms.
 *
 * A room's hash picks a set of a few slots, and each set is a Misra-Gries summary: a room that has
 * no slot wears down the lightest, and takes it once nothing is left. So a busy room holds its
 * place among any number of quiet ones. A count is exact from when its room got the slot, and
 * never too high.
 *
 * Threading: each of these belongs to one thread. Zeroed, each is empty.
 */
#pragma once

#include "base/bytes.h"
#include "base/macros.h"
#include "core/settings.h"

#define BUSIEST_SETS 32
#define BUSIEST_WAYS 4
#define BUSIEST_LISTED 10

struct busy_room {
	uint64_t hash;
	uint64_t messages, bytes;
	uint32_t members;
	uint16_t name_len;
	uint8_t name[ROOM_NAME_MAX];
};

/* The keys lie apart from the rooms, so that a search reads one cache line. */
struct busiest {
	_Alignas(CACHE_LINE) struct busiest_key {
		uint64_t hash, weight;
	} keys[BUSIEST_SETS][BUSIEST_WAYS];
	struct busy_room rooms[BUSIEST_SETS][BUSIEST_WAYS];
};

/* Busiest first. */
struct busiest_list {
	unsigned count;
	struct busy_room rooms[BUSIEST_LISTED];
};

struct room_traffic {
	uint64_t hash;
	struct bytes name;
	uint64_t messages, bytes;
	uint32_t members;
};

void busiest_note(struct busiest *busiest, const struct room_traffic *traffic);
/* Lists the busiest, and starts afresh. */
void busiest_take(struct busiest *busiest, struct busiest_list *list);

static inline struct bytes busy_room_name(const struct busy_room *room)
{
	return bytes_of(room->name, room->name_len);
}
