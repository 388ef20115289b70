#include "core/sweep.h"

#include "core/history.h"
#include "core/last_value.h"

/* A round takes two seconds, in steps short enough to hide in a worker's ordinary latency. */
#define STEP_STRIPES 64
#define STEP_ROOMS 512
#define STEP_INTERVAL_NS (125 * NS_PER_MS)

/* Returns how many rooms it looked at. */
static unsigned sweep_stripe(struct shard *shard, unsigned stripe)
{
	struct room_lock lock = room_lock_stripe(shard, stripe);
	unsigned rooms = lock.stripe->by_name.count;

	list_for_each (node, &lock.stripe->rooms) {
		lock.room = container_of(node, struct room, in_stripe);
		history_expire(&lock);
		last_value_expire(&lock);
		room_put_down(&lock);
	}
	room_unlock(&lock);
	return rooms;
}

static void sweep_step(struct timer *timer)
{
	struct shard *shard = container_of(timer, struct shard, sweep_timer);
	unsigned stripes = 0, rooms = 0;

	for (; stripes < STEP_STRIPES && rooms < STEP_ROOMS; stripes++) {
		rooms += sweep_stripe(shard, shard->sweep_stripe);
		shard->sweep_stripe = (shard->sweep_stripe + 1) % STRIPES;
	}
	/* A step that was cut short is followed sooner, up to a point: looking at rooms that have
	 * nothing to expire must stay a small part of a worker's time. */
	wheel_arm(&shard->wheel, timer,
		  shard->now_ns + STEP_INTERVAL_NS * MAX(stripes, STEP_STRIPES / 4) / STEP_STRIPES);
}

void sweep_start(struct shard *shard)
{
	timer_init(&shard->sweep_timer, sweep_step);
	wheel_arm(&shard->wheel, &shard->sweep_timer, shard->now_ns + STEP_INTERVAL_NS);
}
