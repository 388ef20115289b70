#include "worker/listening.h"

#include <pthread.h>

#include "proto/services.h"
#include "worker/loop.h"

static struct loop *loop_of(const struct shard *shard)
{
	return container_of(shard->outlet, struct loop, outlet);
}

struct solo {
	pthread_barrier_t barrier;
	void (*task)(void *context);
	void *context;
};

static void take_part(struct shard *shard, void *context)
{
	struct solo *solo = context;

	pthread_barrier_wait(&solo->barrier);
	if (shard->index == 0)
		solo->task(solo->context);
	pthread_barrier_wait(&solo->barrier);
}

void workers_call_alone(struct workers *workers, const struct hub *hub, void (*task)(void *context),
			void *context)
{
	struct solo solo = { .task = task, .context = context };

	pthread_barrier_init(&solo.barrier, NULL, hub->shard_count);
	workers_call(workers, take_part, &solo);
	pthread_barrier_destroy(&solo.barrier);
}

struct census {
	const struct hub *hub;
	uint64_t in_use;
};

static void count_uses(void *context)
{
	struct census *census = context;

	for (unsigned slot = 0; slot < LISTENERS_MAX; slot++) {
		uint32_t uses = 0;

		for (unsigned i = 0; i < census->hub->shard_count; i++)
			uses += census->hub->shards[i]->listener_uses[slot];
		census->in_use |= uses ? listener_bit(slot) : 0;
	}
}

uint64_t workers_listeners_in_use(struct workers *workers, const struct hub *hub)
{
	struct census census = { .hub = hub };

	workers_call_alone(workers, hub, count_uses, &census);
	return census.in_use;
}

struct equipment {
	uint64_t listeners;
	int (*fds)[LISTENERS_MAX];
	_Atomic int status;
	struct error *error; /* for the first worker that fails */
};

static void equip(struct shard *shard, void *context)
{
	struct equipment *equipment = context;
	struct engine *engine = loop_of(shard)->engine;
	struct error error;
	int status = 0;

	listeners_for_each (slot, equipment->listeners)
		if (status == 0)
			status = engine->ops->equip(engine, slot,
						    equipment->fds[shard->index][slot], &error);
	if (status && atomic_exchange(&equipment->status, status) == 0)
		*equipment->error = error;
}

int workers_equip(struct workers *workers, uint64_t listeners, int (*fds)[LISTENERS_MAX],
		  struct error *error)
{
	struct equipment equipment = { .listeners = listeners, .fds = fds, .error = error };

	workers_call(workers, equip, &equipment);
	return equipment.status;
}

/* The services first, since their last words go through the layer. */
static void dismiss_datagram_sessions(struct shard *shard, uint64_t listeners)
{
	shard_catch_up(shard);
	for (const struct service *service = services; service < services + SERVICE_COUNT;
	     service++)
		if (service->dismiss)
			service->dismiss(shard, listeners);
	if (shard->datagram_layer)
		shard->datagram_layer->dismiss(shard->datagram_layer, listeners);
}

static void remove_listeners(struct shard *shard, void *context)
{
	uint64_t listeners = *(const uint64_t *)context;
	struct loop *loop = loop_of(shard);

	while (!loop->engine->ops->unlisten(loop->engine, listeners))
		loop_turn(loop);
	shard->open_listeners &= ~listeners;
	dismiss_datagram_sessions(shard, listeners);
	loop_turn(loop);
}

static void add_listeners(struct shard *shard, void *context)
{
	struct engine *engine = loop_of(shard)->engine;

	engine->ops->listen(engine, *(const uint64_t *)context);
}

void workers_change_listeners(struct workers *workers, uint64_t removed, uint64_t added)
{
	if (removed)
		workers_call(workers, remove_listeners, &removed);
	workers_call(workers, add_listeners, &added);
}
