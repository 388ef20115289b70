#include "tests/bench/run.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "client/command/interrupt.h"
#include "tests/bench/payload.h"

#define EVENTS_PER_TURN 256
/* More handshakes at once could overflow the server's socket or its accept queue. */
#define OPENING_MAX 64
#define SWEEP_INTERVAL_NS (20 * NS_PER_MS)

static struct connection *connection_at(const struct run *run, uint64_t index)
{
	return (struct connection *)(void *)(run->connections +
					     index * run->plan->protocol->connection_size);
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

static uint64_t due_ns(const struct connection *sender, uint64_t sequence)
{
	const struct run *run = sender->run;

	if (!run->plan->rate)
		return run->now_ns;
	return turn_due_ns(run, sequence * run->sender_count + sender->index);
}

static bool is_due(const struct connection *sender, uint64_t sequence)
{
	uint64_t due = due_ns(sender, sequence);

	return due <= sender->run->now_ns && due < sender->run->stop_ns;
}

/* Sends whatever the window, the quota and the schedule allow. */
static void send_due(struct connection *sender)
{
	struct run *run = sender->run;
	const struct plan *plan = run->plan;
	struct ledger *ledger = &sender->ledger;
	uint64_t limit = MIN(ledger->oldest + plan->window, sender->quota), end = ledger->next;
	uint32_t receivers = plan->workload == WORKLOAD_FANOUT ? (uint32_t)plan->connections : 1;

	if (end == limit)
		return;
	run->now_ns = clock_now_ns();
	while (end < limit && is_due(sender, end))
		end++;
	if (end == ledger->next)
		return;
	end = ledger->next + plan->protocol->send(sender, ledger->next, end - ledger->next);
	run->results->sent += end - ledger->next;
	run->in_flight += (end - ledger->next) * receivers;
	while (ledger->next < end)
		ledger_add(ledger, (struct ledger_entry){ due_ns(sender, ledger->next), run->now_ns,
							  receivers });
}

static void process(struct connection *connection)
{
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

static void poll_connections(struct run *run, uint64_t until_ns)
{
	struct epoll_event events[EVENTS_PER_TURN];
	uint64_t now_ns = clock_now_ns();
	uint64_t wake_ns = run->plan->spins ? now_ns : MAX(MIN(until_ns, run->timer_ns), now_ns);
	struct timespec timeout = clock_timespec(wake_ns - now_ns);
	int count = epoll_pwait2(run->epoll_fd, events, EVENTS_PER_TURN, &timeout, NULL);

	if (count < 0 && errno != EINTR)
		error_format(&run->results->failure, "epoll_pwait2: %s", strerror(errno));
	run->now_ns = clock_now_ns();
	for (int i = 0; i < count; i++)
		process(events[i].data.ptr);
	fire_timers(run);
}

static void open_next_connection(struct run *run)
{
	const struct plan *plan = run->plan;
	uint32_t index = run->opened_count++;
	struct connection *connection = connection_at(run, index);
	bool is_echo = plan->workload == WORKLOAD_ECHO;

	*connection = (struct connection){
		.run = run,
		.plan = plan,
		.index = index,
		.sends = index < run->sender_count,
		.receives = is_echo || index >= run->sender_count,
		.source = is_echo ? connection : connection_at(run, 0),
		.quota =
			plan->count / run->sender_count + (index < plan->count % run->sender_count),
		.timer_ns = NEVER,
	};
	plan->protocol->open(connection);
	if (connection->sends && ledger_init(&connection->ledger, plan->window))
		connection_fail(connection, "out of memory; try a smaller --window");
}

static void open_connections(struct run *run)
{
	uint64_t deadline_ns = 0;

	while (run->ready_count < run->connection_count && !has_failed(run)) {
		if (run->opened_count <
		    MIN(run->connection_count, run->ready_count + OPENING_MAX)) {
			open_next_connection(run);
			run->now_ns = clock_now_ns();
			deadline_ns = run->now_ns + run->plan->timeout_ns;
		} else if (run->now_ns < deadline_ns && !interrupt_came()) {
			poll_connections(run, deadline_ns);
		} else {
			error_format(&run->results->failure,
				     "only %u of %u connections joined; is it a chat listener?",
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

static void drive(struct run *run)
{
	const struct plan *plan = run->plan;
	uint64_t turn = 0, sweep_ns = 0;

	run->start_ns = run->now_ns = clock_now_ns();
	run->stop_ns = plan->duration_ns == NEVER ? NEVER : run->start_ns + plan->duration_ns;
	while (!has_failed(run)) {
		uint64_t turn_ns = keep_schedule(run, &turn);

		if (run->now_ns >= sweep_ns) {
			sweep(run);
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

void run_plan(const struct plan *plan, struct results *results)
{
	bool is_echo = plan->workload == WORKLOAD_ECHO;
	struct run run = {
		.plan = plan,
		.results = results,
		.connection_count = (uint32_t)plan->connections + !is_echo,
		.sender_count = is_echo ? (uint32_t)plan->connections : 1,
		.now_ns = clock_now_ns(),
		.timer_ns = NEVER,
	};

	payload_prepare(plan->size_bytes);
	run.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	run.connections = calloc(run.connection_count, plan->protocol->connection_size);
	if (run.epoll_fd < 0 || !run.connections)
		error_format(&results->failure, "cannot start: %s", strerror(errno));
	else
		open_connections(&run);
	drive(&run);
	results->lost += run.in_flight;

	for (uint32_t i = 0; i < run.opened_count; i++) {
		plan->protocol->close(connection_at(&run, i));
		ledger_destroy(&connection_at(&run, i)->ledger);
	}
	free(run.connections);
	if (run.epoll_fd >= 0)
		close(run.epoll_fd);
}
