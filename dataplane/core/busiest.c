#include "core/busiest.h"

/* The room's own way, or else the lightest. */
static unsigned find_way(const struct busiest_key *keys, uint64_t hash)
{
	unsigned lightest = 0;

	for (unsigned way = 0; way < BUSIEST_WAYS; way++) {
		if (keys[way].hash == hash)
			return way;
		if (keys[way].weight < keys[lightest].weight)
			lightest = way;
	}
	return lightest;
}

static void move_in(struct busy_room *room, const struct room_traffic *traffic)
{
	room->hash = traffic->hash;
	room->messages = room->bytes = 0;
	room->name_len = (uint16_t)traffic->name.len;
	bytes_copy(room->name, traffic->name);
}

void busiest_note(struct busiest *busiest, const struct room_traffic *traffic)
{
	unsigned set = traffic->hash % BUSIEST_SETS;
	unsigned way = find_way(busiest->keys[set], traffic->hash);
	struct busiest_key *key = &busiest->keys[set][way];
	struct busy_room *room = &busiest->rooms[set][way];

	if (key->weight && key->hash == traffic->hash) {
		key->weight += traffic->messages;
	} else if (key->weight >= traffic->messages) {
		key->weight -= traffic->messages;
		return;
	} else {
		*key = (struct busiest_key){ traffic->hash, traffic->messages - key->weight };
		move_in(room, traffic);
	}
	room->messages += traffic->messages;
	room->bytes += traffic->bytes;
	room->members = traffic->members;
}

static void insert_in_order(struct busiest_list *list, const struct busy_room *room)
{
	unsigned at = list->count;

	while (at && list->rooms[at - 1].messages < room->messages)
		at--;
	if (at == BUSIEST_LISTED)
		return;
	list->count = MIN(list->count + 1, BUSIEST_LISTED);
	memmove(list->rooms + at + 1, list->rooms + at, (list->count - at - 1) * sizeof(*room));
	list->rooms[at] = *room;
}

void busiest_take(struct busiest *busiest, struct busiest_list *list)
{
	list->count = 0;
	for (unsigned set = 0; set < BUSIEST_SETS; set++)
		for (unsigned way = 0; way < BUSIEST_WAYS; way++)
			if (busiest->keys[set][way].weight)
				insert_in_order(list, &busiest->rooms[set][way]);
	memset(busiest->keys, 0, sizeof(busiest->keys));
}
