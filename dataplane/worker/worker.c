#include "worker/worker.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "proto/services.h"
#include "worker/loop.h"

/* How long clients get to take their last bytes when the server stops. */
#define STOP_PATIENCE_NS (1 * NS_PER_S)
/* Before an upgrade closes them, for clients that were just accepted to get as far as a request or
 * a handshake, so that there is a way to tell them why. */
#define NEWCOMERS_GRACE_NS (50 * NS_PER_MS)

enum order {
	ORDER_SERVE,
	ORDER_ATTACH,
	ORDER_DETACH,
	ORDER_CALL,
	ORDER_STOP_ACCEPTING,
	ORDER_MAKE_WAY,
	ORDER_FINISH,
	ORDER_EXIT,
};

struct worker {
	struct loop loop;
	const struct workers_setup *setup;
	pthread_t thread;

	/* The control thread writes an order and posts `ordered`; the worker answers with `done`.
	 */
	sem_t ordered, done;
	enum order order;
	struct port *port;
	worker_task *task;
	void *context;
	int result;
	struct error error;
};

struct workers {
	struct workers_setup setup;
	unsigned count;
	bool are_serving;
	struct loop *loops[WORKERS_MAX];
};

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore) < 0 && errno == EINTR)
		;
}

static int open_parts(struct worker *worker)
{
	struct loop *loop = &worker->loop;
	struct engine_setup setup = {
		.shard = loop->shard,
		.options = worker->setup->engine_options,
		.listener_fds = worker->setup->listener_fds[loop->shard->index],
		.wake_fd = loop->wake_fd,
	};
	int result = worker->setup->on_start ? worker->setup->on_start(&worker->error) : 0;

	if (result < 0)
		return result;
	loop->shard->is_stopping = loop->shard->is_upgrading = false;
	shard_begin_turn(loop->shard, clock_now_ns(), clock_wall_s());
	result = services_start(loop->shard, &worker->error);
	if (result < 0)
		return result;
	result = worker->setup->engine->open(&setup, &loop->engine, &worker->error);
	if (result < 0)
		services_stop(loop->shard);
	return result;
}

/* Returns whether the worker goes on to serve, rather than wait for its next order. */
static bool carry_out(struct worker *worker, enum order order)
{
	struct loop *loop = &worker->loop;

	switch (order) {
	case ORDER_ATTACH:
		worker->result = loop_attach(loop, worker->port, &worker->error);
		return true;
	case ORDER_DETACH:
		loop_detach(loop);
		return true;
	case ORDER_CALL:
		shard_begin_turn(loop->shard, clock_now_ns(), clock_wall_s());
		worker->task(loop->shard, worker->context);
		return true;
	case ORDER_STOP_ACCEPTING:
		loop->engine->ops->stop_accepting(loop->engine);
		return false;
	case ORDER_MAKE_WAY:
		loop->shard->is_upgrading = true;
		loop_make_way(loop, NEWCOMERS_GRACE_NS);
		return false;
	case ORDER_FINISH:
		shard_close_sessions(loop->shard);
		loop_finish(loop, STOP_PATIENCE_NS);
		if (shard_close_owed_sessions(loop->shard))
			loop_finish(loop, STOP_PATIENCE_NS);
		return false;
	case ORDER_EXIT:
		services_stop(loop->shard);
		loop->engine->ops->close(loop->engine);
		return false;
	case ORDER_SERVE:
		loop->is_held = false;
		break;
	}
	return true;
}

static void *run(void *argument)
{
	struct worker *worker = argument;
	enum order order;
	int result = open_parts(worker);

	worker->result = result;
	sem_post(&worker->done);
	if (result < 0)
		return NULL;
	do {
		bool serves;

		await(&worker->ordered);
		worker->loop.is_called = false;
		order = worker->order;
		serves = carry_out(worker, order);
		sem_post(&worker->done);
		if (serves && !worker->loop.is_held)
			loop_serve(&worker->loop);
	} while (order != ORDER_EXIT);
	return NULL;
}

static struct worker *worker_at(const struct workers *workers, unsigned index)
{
	return container_of(workers->loops[index], struct worker, loop);
}

static void give_order(struct worker *worker, enum order order)
{
	worker->order = order;
	worker->loop.is_called = true;
	sem_post(&worker->ordered);
	loop_wake(&worker->loop);
}

static void order_all(struct workers *workers, enum order order)
{
	for (unsigned i = 0; i < workers->count; i++)
		give_order(worker_at(workers, i), order);
	for (unsigned i = 0; i < workers->count; i++)
		await(&worker_at(workers, i)->done);
}

/* Pinned from its first instruction, so that all it touches is on its own NUMA node. */
static int start_thread(struct worker *worker, unsigned index, struct error *error)
{
	int cpu = worker->setup->cpus[index], failure;
	char name[16];
	pthread_attr_t attributes;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus);
	failure = pthread_create(&worker->thread, &attributes, run, worker);
	pthread_attr_destroy(&attributes);
	if (failure)
		return error_set(error, -failure,
				 "cannot start worker %u on CPU %d: %s; check server.cpus", index,
				 cpu, strerror(failure));
	snprintf(name, sizeof(name), "yodel-worker%u", index % WORKERS_MAX);
	pthread_setname_np(worker->thread, name);

	await(&worker->done);
	if (worker->result < 0) {
		pthread_join(worker->thread, NULL);
		*error = worker->error;
	}
	return worker->result;
}

static uint64_t spin_ns(const struct workers_setup *setup)
{
	if (setup->poll == POLL_ADAPTIVE)
		return setup->spin_ns;
	return setup->poll == POLL_BUSY ? NEVER : 0;
}

static int add_worker(struct workers *workers, struct error *error)
{
	struct worker *worker = aligned_alloc(_Alignof(struct worker), sizeof(*worker));
	unsigned index = workers->count;
	int result;

	if (!worker)
		return error_set(error, -ENOMEM, "out of memory for worker %u", index);
	*worker = (struct worker){
		.setup = &workers->setup,
		.loop = { .peers = workers->loops,
			  .is_held = true,
			  .spin_ns = spin_ns(&workers->setup) },
	};
	sem_init(&worker->ordered, 0, 0);
	sem_init(&worker->done, 0, 0);
	result = loop_init(&worker->loop, workers->setup.hub->shards[index], error);
	if (result < 0)
		goto free_worker;
	result = start_thread(worker, index, error);
	if (result < 0)
		goto destroy_loop;
	workers->loops[workers->count++] = &worker->loop;
	return 0;

destroy_loop:
	loop_destroy(&worker->loop);
free_worker:
	free(worker);
	return result;
}

static void dismiss(struct workers *workers)
{
	if (workers->setup.bells)
		bells_hang(workers->setup.bells, NULL);
	order_all(workers, ORDER_EXIT);
	for (unsigned i = 0; i < workers->count; i++) {
		struct worker *worker = worker_at(workers, i);

		pthread_join(worker->thread, NULL);
		loop_destroy(&worker->loop);
		free(worker);
	}
	free(workers);
}

int workers_start(const struct workers_setup *setup, struct workers **started, struct error *error)
{
	struct workers *workers = calloc(1, sizeof(*workers));

	if (!workers)
		return error_set(error, -ENOMEM, "out of memory for the workers");
	workers->setup = *setup;
	while (workers->count < setup->hub->shard_count) {
		int result = add_worker(workers, error);

		if (result < 0) {
			dismiss(workers);
			return result;
		}
	}
	if (setup->bells)
		bells_hang(setup->bells, workers->loops);
	if (!setup->is_held)
		workers_release(workers);
	*started = workers;
	return 0;
}

void workers_release(struct workers *workers)
{
	order_all(workers, ORDER_SERVE);
	workers->are_serving = true;
}

/* All stop taking input before any closes its members, so that no member misses a message whose
 * publisher was told that it was sent. */
static void stop(struct workers *workers, enum order first)
{
	if (workers->are_serving) {
		order_all(workers, first);
		order_all(workers, ORDER_FINISH);
	}
	dismiss(workers);
}

void workers_stop(struct workers *workers)
{
	stop(workers, ORDER_STOP_ACCEPTING);
}

void workers_make_way(struct workers *workers)
{
	stop(workers, ORDER_MAKE_WAY);
}

bool workers_busy_poll(const struct workers *workers)
{
	return workers->loops[0]->engine->busy_polls;
}

int worker_attach(struct workers *workers, unsigned index, struct port *port, struct error *error)
{
	struct worker *worker = worker_at(workers, index);

	worker->port = port;
	give_order(worker, ORDER_ATTACH);
	await(&worker->done);
	if (worker->result < 0)
		*error = worker->error;
	return worker->result;
}

void worker_detach(struct workers *workers, unsigned index)
{
	struct worker *worker = worker_at(workers, index);

	give_order(worker, ORDER_DETACH);
	await(&worker->done);
}

void workers_call(struct workers *workers, worker_task *task, void *context)
{
	for (unsigned i = 0; i < workers->count; i++) {
		worker_at(workers, i)->task = task;
		worker_at(workers, i)->context = context;
	}
	order_all(workers, ORDER_CALL);
}

void worker_call(struct workers *workers, unsigned index, worker_task *task, void *context)
{
	struct worker *worker = worker_at(workers, index);

	worker->task = task;
	worker->context = context;
	give_order(worker, ORDER_CALL);
	await(&worker->done);
}
