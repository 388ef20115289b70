#include "core/vitals.h"

#include "core/shard.h"

void vitals_init(struct vitals *vitals, uint64_t now_ns)
{
	vitals->taken_ns = now_ns;
	pthread_mutex_init(&vitals->lock, NULL);
}

static unsigned add_sessions(unsigned count, const struct list *list)
{
	for (const struct list *node = list->next; node != list && count < VITALS_WALK_MAX;
	     node = node->next)
		count++;
	return count;
}

static unsigned add_letters(unsigned count, const struct letter *letter)
{
	for (; letter && count < VITALS_WALK_MAX; letter = letter->next)
		count++;
	return count;
}

/* A letter that has been posted does not change until this worker takes it. */
static unsigned count_letters(const struct shard *shard)
{
	unsigned count = add_letters(0, shard->inbox.newest);

	count = add_letters(count, shard->deliveries.first);
	count = add_letters(count, shard->handed_over.first);
	return add_letters(count, shard->balance.arrivals.first);
}

static unsigned count_unflushed(const struct flush_queue *queue)
{
	unsigned count = add_sessions(0, &queue->prompt);

	count = add_sessions(count, &queue->this_round);
	return add_sessions(count, &queue->next_round);
}

static void take_gauges(struct shard *shard, struct ring_depths rings)
{
	_Atomic uint64_t *gauges = shard->vitals.gauges;

	gauges[GAUGE_connections] = counter_read(&shard->counters, COUNTER_sessions_opened) -
				    counter_read(&shard->counters, COUNTER_sessions_closed);
	gauges[GAUGE_inbox_letters] = count_letters(shard);
	gauges[GAUGE_unflushed_sessions] = count_unflushed(&shard->flushes);
	gauges[GAUGE_paused_publishers] = add_sessions(0, &shard->starved);
	gauges[GAUGE_backlog_bytes] = shard->memory.held;
	gauges[GAUGE_in_flight_bytes] = shard->in_flight;
	gauges[GAUGE_cluster_queued_bytes] = shard->dossiers.queued_bytes;
	gauges[GAUGE_bypass_receive_frames] = rings.receive;
	gauges[GAUGE_bypass_transmit_frames] = rings.transmit;
	gauges[GAUGE_memberships] = shard->members.touched - shard->members.free_count;
	gauges[GAUGE_heap_bytes] = shard->heap.used_bytes;
}

static uint64_t per_second(uint64_t amount, uint64_t span_ns)
{
	return (uint64_t)((double)amount * NS_PER_S / (double)span_ns + 0.5);
}

static void take_rooms(struct vitals *vitals, uint64_t span_ns)
{
	struct busiest_list list;

	busiest_take(&vitals->busiest, &list);
	for (struct busy_room *room = list.rooms; room < list.rooms + list.count; room++) {
		room->messages = per_second(room->messages, span_ns);
		room->bytes = per_second(room->bytes, span_ns);
	}
	pthread_mutex_lock(&vitals->lock);
	vitals->rooms = list;
	pthread_mutex_unlock(&vitals->lock);
}

void vitals_take(struct shard *shard, struct ring_depths rings)
{
	take_gauges(shard, rings);
	take_rooms(&shard->vitals, MAX(shard->now_ns - shard->vitals.taken_ns, VITALS_PERIOD_NS));
	shard->vitals.taken_ns = shard->now_ns;
}

bool vitals_is_stuck(const struct hub *hub, unsigned worker, uint64_t now_ns)
{
	return hub->shards[worker]->vitals.taken_ns + VITALS_STUCK_NS < now_ns;
}

static void add_rooms(struct busiest *all, struct vitals *vitals)
{
	struct busiest_list list;

	pthread_mutex_lock(&vitals->lock);
	list = vitals->rooms;
	pthread_mutex_unlock(&vitals->lock);
	for (const struct busy_room *room = list.rooms; room < list.rooms + list.count; room++)
		busiest_note(all, &(struct room_traffic){ .hash = room->hash,
							  .name = busy_room_name(room),
							  .messages = room->messages,
							  .bytes = room->bytes,
							  .members = room->members });
}

void vitals_busiest_rooms(const struct hub *hub, struct busiest_list *list)
{
	struct busiest all;

	memset(all.keys, 0, sizeof(all.keys));
	for (unsigned i = 0; i < hub->shard_count; i++)
		add_rooms(&all, &hub->shards[i]->vitals);
	busiest_take(&all, list);
}
