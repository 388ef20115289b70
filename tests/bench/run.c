#include "tests/bench/run.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "client/command/interrupt.h"
#include "tests/bench/payload.h"
#include "tests/bench/progress.h"
#include "tests/bench/ring.h"

#define EVENTS_PER_TURN 256
/* More handshakes at once could overflow the server's socket or its accept queue. */
#define OPENING_MAX 64
#define SWEEP_INTERVAL_NS (20 * NS_PER_MS)
/* In a closed loop a window's messages travel together, so timing more of them tells nothing. */
#define SAMPLES_PER_WINDOW 16

static struct connection *connection_at(const struct run *run, uint64_t index)
{
	return (struct connection *)(void *)(run->connections +
					     index * run->plan->protocol->connection_size);
}

static bool all_send(const struct plan *plan)
{
	return plan->workload == WORKLOAD_ECHO || plan->workload == WORKLOAD_PUBLISH;
}

static bool has_failed(const struct run *run)
{
	return run->results->failure.text[0];
}

/* At a fixed rate the senders take turns, so this is when the run's `turn`th message is due. */
static uint64_t turn_due_ns(const struct run *run, uint64_t turn)
{
	uint64_t rate = run->plan->rate;

	return run->start_ns + turn / rate * NS_PER_S + turn % rate * NS_PER_S / rate;
}

uint64_t run_due_ns(const struct connection *sender, uint64_t sequence)
{
	return turn_due_ns(sender->run, sequence * sender->run->sender_count + sender->index);
}

/* How many of a sender's next `count` messages the schedule allows now. */
static uint64_t count_due(const struct connection *sender, uint64_t count)
{
	const struct run *run = sender->run;
	uint64_t before_ns = MIN(run->now_ns + 1, run->stop_ns), due = 0;

	/* Once a closed loop has started, its first window goes however late that is. */
	if (!run->plan->rate)
		return (sender->ledger.next ? run->now_ns : 0) < run->stop_ns ? count : 0;
	while (due < count && run_due_ns(sender, sender->ledger.next + due) < before_ns)
		due++;
	return due;
}

/* Sends whatever the window, the quota and the schedule allow. */
static void send_due(struct connection *sender)
{
	struct run *run = sender->run;
	struct ledger *ledger = &sender->ledger;
	uint64_t count = MIN(ledger->oldest + run->plan->window, sender->quota) - ledger->next;

	if (!count)
		return;
	/* Raw frames cost less than a reading of the clock, so a burst shares one. */
	if (!run->raw)
		run->now_ns = clock_now_ns();
	count = count_due(sender, count);
	if (!count)
		return;
	count = run->plan->protocol->send(sender, ledger->next, count);
	ledger_add(ledger, count, run->now_ns);
	run->results->sent += count;
	run->in_flight += count * ledger->receivers;
}

static void process(struct connection *connection)
{
	if (connection->plan->protocol->process)
		connection->plan->protocol->process(connection);
	send_due(connection->source);
}

static void fire_timers(struct run *run)
{
	if (run->timer_ns > run->now_ns)
		return;
	run->timer_ns = NEVER;
	for (uint32_t i = 0; i < run->opened_count; i++) {
		struct connection *connection = connection_at(run, i);

		if (connection->timer_ns <= run->now_ns)
			process(connection);
		run->timer_ns = MIN(run->timer_ns, connection->timer_ns);
	}
}

static int take_events(struct run *run, struct epoll_event *events, uint64_t timeout_ns)
{
	struct timespec timeout = clock_timespec(timeout_ns);
	int count = epoll_pwait2(run->epoll_fd, events, EVENTS_PER_TURN, &timeout, NULL);

	if (count < 0 && errno != EINTR)
		error_format(&run->results->failure, "epoll_pwait2: %s", strerror(errno));
	run->now_ns = clock_now_ns();
	return count;
}

/* It looks before it waits, so that the time which counts as idle is time with nothing to do. */
static int await_events(struct run *run, struct epoll_event *events, uint64_t until_ns)
{
	int count = take_events(run, events, 0);
	uint64_t idle_from_ns = run->now_ns;

	while (!count && run->now_ns < until_ns && !interrupt_came())
		count = take_events(run, events, run->plan->spins ? 0 : until_ns - run->now_ns);
	run->results->idle_ns += run->now_ns - idle_from_ns;
	return count;
}

static void poll_sockets(struct run *run, uint64_t until_ns)
{
	struct epoll_event events[EVENTS_PER_TURN];
	int count = await_events(run, events, until_ns);

	for (int i = 0; i < count; i++)
		process(events[i].data.ptr);
}

static bool take_frames(struct run *run, struct raw_burst *burst)
{
	raw_flush(run->raw);
	raw_receive(run->raw, burst);
	run->now_ns = clock_now_ns();
	return burst->count;
}

/* The look that finds a burst also parses it, so only those that find nothing count as idle. */
static bool await_frames(struct run *run, struct raw_burst *burst, uint64_t until_ns)
{
	bool found = take_frames(run, burst);

	while (!found && run->now_ns < until_ns && !interrupt_came()) {
		uint64_t from_ns = run->now_ns;

		found = take_frames(run, burst);
		run->results->idle_ns += found ? 0 : run->now_ns - from_ns;
	}
	return found;
}

/* A connection takes each train of its flow's datagrams whole, and then sends once. */
static void poll_frames(struct run *run, uint64_t until_ns)
{
	struct raw_burst burst;

	if (!await_frames(run, &burst, until_ns))
		return;
	for (unsigned first = 0, end = 0; first < burst.count; first = end) {
		uint32_t flow = burst.flows[first];

		while (end < burst.count && burst.flows[end] == flow)
			end++;
		if (flow >= run->opened_count)
			continue;
		run->plan->protocol->receive(connection_at(run, flow), &burst.payloads[first],
					     end - first);
		process(connection_at(run, flow));
	}
	raw_release(run->raw);
}

/* It spins, and only a turn that does nothing counts as idle. */
static void poll_ring(struct run *run)
{
	uint64_t from_ns = run->now_ns;
	bool has_worked = bench_ring_turn(run->ring);
	struct connection *connection;

	run->now_ns = clock_now_ns();
	run->results->idle_ns += has_worked ? 0 : run->now_ns - from_ns;
	while ((connection = bench_ring_complete(run->ring)))
		process(connection);
}

static void poll_connections(struct run *run, uint64_t until_ns)
{
	if (run->ring)
		poll_ring(run);
	else
		(run->raw ? poll_frames : poll_sockets)(run, MIN(until_ns, run->timer_ns));
	fire_timers(run);
}

static void open_next_connection(struct run *run)
{
	const struct plan *plan = run->plan;
	uint32_t index = run->opened_count++;
	struct connection *connection = connection_at(run, index);
	bool is_own_source = all_send(plan), sends = index < run->sender_count;

	*connection = (struct connection){
		.run = run,
		.plan = plan,
		.tape = &run->tape,
		.raw = run->raw,
		.ring = run->ring,
		.index = index,
		.sends = sends,
		.receives = plan->workload == WORKLOAD_ECHO || !sends,
		.source = is_own_source ? connection : connection_at(run, 0),
		.timer_ns = NEVER,
	};
	if (sends)
		connection->quota =
			plan->count / run->sender_count + (index < plan->count % run->sender_count);
	if (plan->protocol->open)
		plan->protocol->open(connection);
	if (connection->sends && ledger_init(&connection->ledger, plan->window,
					     is_own_source ? 1 : (uint32_t)plan->connections,
					     plan->protocol->keeps_order))
		connection_fail(connection, "out of memory; try a smaller --window");
}

static void open_connections(struct run *run)
{
	uint64_t deadline_ns = 0;

	while (run->ready_count < run->connection_count && !has_failed(run)) {
		if (run->opened_count <
		    MIN(run->connection_count, run->ready_count + OPENING_MAX)) {
			run->now_ns = clock_now_ns();
			open_next_connection(run);
			run->now_ns = clock_now_ns();
			deadline_ns = run->now_ns + run->plan->timeout_ns;
		} else if (run->now_ns < deadline_ns && !interrupt_came()) {
			poll_connections(run, deadline_ns);
		} else {
			error_format(&run->results->failure,
				     "only %u of %u connections joined; is it the right listener?",
				     run->ready_count, run->connection_count);
		}
	}
}

/* Gives up on overdue messages, and on the run once the server has gone silent. */
static void sweep(struct run *run)
{
	struct results *results = run->results;
	uint64_t timeout_ns = run->plan->timeout_ns;
	uint64_t silence_ns = run->now_ns - run->start_ns - results->elapsed_ns;
	uint64_t lost = 0;

	for (uint32_t i = 0; i < run->sender_count; i++) {
		struct connection *sender = connection_at(run, i);

		lost += ledger_expire(&sender->ledger, run->now_ns - MIN(timeout_ns, run->now_ns));
		send_due(sender);
	}
	results->lost += lost;
	run->in_flight -= lost;
	if (lost && silence_ns > 2 * timeout_ns)
		error_format(&results->failure, "nothing came back for %s",
			     units_time_rounded(silence_ns).text);
}

/* Wakes each sender whose turn has come, and returns when the next turn is. */
static uint64_t keep_schedule(struct run *run, uint64_t *turn)
{
	uint64_t first = *turn;

	if (!run->plan->rate)
		return NEVER;
	for (uint64_t now_ns = run->now_ns; turn_due_ns(run, *turn) <= now_ns;)
		++*turn;
	for (uint64_t i = first; i < MIN(*turn, first + run->sender_count); i++)
		send_due(connection_at(run, i % run->sender_count));
	return turn_due_ns(run, *turn);
}

static void drive(struct run *run, struct progress *progress)
{
	const struct plan *plan = run->plan;
	uint64_t turn = 0, sweep_ns = 0;

	run->start_ns = run->now_ns = clock_now_ns();
	run->stop_ns = plan->duration_ns == NEVER ? NEVER : run->start_ns + plan->duration_ns;
	while (!has_failed(run)) {
		uint64_t turn_ns = keep_schedule(run, &turn);

		if (run->now_ns >= sweep_ns) {
			sweep(run);
			progress_update(progress, run->results, run->now_ns - run->start_ns);
			sweep_ns = run->now_ns + SWEEP_INTERVAL_NS;
		}
		if (interrupt_came())
			run->stop_ns = 0;
		if (!run->in_flight &&
		    (run->now_ns >= run->stop_ns || run->results->sent == plan->count))
			return;
		poll_connections(run, MIN(turn_ns, sweep_ns));
	}
}

static uint64_t server_cpu_ns(struct run *run)
{
	struct timespec used = { 0 };

	if (run->plan->server_pid && clock_gettime(run->plan->server_clock, &used) &&
	    !has_failed(run))
		error_format(&run->results->failure, "the process of --server-pid has ended");
	return (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
}

/* What it took to open the connections is no part of the results. */
static void measure(struct run *run)
{
	struct results *results = run->results;
	struct progress progress = { 0 };
	uint64_t cpu_before_ns = server_cpu_ns(run), cpu_after_ns;

	results->idle_ns = 0;
	drive(run, &progress);
	cpu_after_ns = server_cpu_ns(run);
	results->server_cpu_ns = MAX(cpu_after_ns, cpu_before_ns) - cpu_before_ns;
	results->driven_ns = run->now_ns - run->start_ns;
	results->lost += run->in_flight;
	progress_erase(&progress);
}

static void close_connections(struct run *run)
{
	for (uint32_t i = 0; i < run->opened_count; i++) {
		if (run->plan->protocol->close)
			run->plan->protocol->close(connection_at(run, i));
		ledger_destroy(&connection_at(run, i)->ledger);
	}
	bench_ring_close(run->ring);
	if (run->raw)
		run->results->frames = raw_close(run->raw);
	run->results->corrupt += run->results->frames.damaged;
}

/* Whatever all the connections share in place of epoll. */
static int open_carrier(struct run *run)
{
	const struct plan *plan = run->plan;

	if (plan->protocol->receive)
		return raw_open(&run->raw, plan, run->connection_count, &run->results->failure);
	return plan->uses_uring ? bench_ring_open(&run->ring, &run->results->failure) : 0;
}

void run_plan(const struct plan *plan, struct results *results)
{
	bool is_fanout = plan->workload == WORKLOAD_FANOUT;
	struct run run = {
		.plan = plan,
		.results = results,
		.connection_count = (uint32_t)plan->connections + is_fanout,
		.sender_count = all_send(plan) ? (uint32_t)plan->connections : is_fanout,
		.now_ns = clock_now_ns(),
		.timer_ns = NEVER,
		/* Odd, so that the samples move through a window whose size is a power of two. */
		.sample_interval = plan->rate ? 1 : plan->window / SAMPLES_PER_WINDOW | 1,
	};

	payload_prepare(plan->size_bytes);
	run.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	run.connections = calloc(run.connection_count, plan->protocol->connection_size);
	if (run.epoll_fd < 0 || !run.connections ||
	    (plan->protocol->dialect && tape_record(&run.tape, plan)))
		error_format(&results->failure, "cannot start: %s", strerror(errno));
	else if (!open_carrier(&run))
		open_connections(&run);
	measure(&run);

	close_connections(&run);
	free(run.connections);
	tape_destroy(&run.tape);
	if (run.epoll_fd >= 0)
		close(run.epoll_fd);
}
