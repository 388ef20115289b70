/* The run's side of each connection: what the protocols report, and the checks on it. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "tests/bench/payload.h"
#include "tests/bench/run.h"

void connection_watch(struct connection *connection, int fd, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = connection };
	int operation = connection->is_watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

	if (epoll_ctl(connection->run->epoll_fd, operation, fd, &event))
		connection_fail(connection, "cannot watch its socket: %s", strerror(errno));
	connection->is_watched = true;
}

void connection_set_timer(struct connection *connection, uint64_t delay_ns)
{
	struct run *run = connection->run;

	connection->timer_ns = delay_ns == NEVER ? NEVER : run->now_ns + delay_ns;
	run->timer_ns = MIN(run->timer_ns, connection->timer_ns);
}

void connection_ready(struct connection *connection)
{
	connection->run->ready_count += !connection->is_ready;
	connection->is_ready = true;
}

void connection_fill(const struct connection *connection, uint64_t sequence, uint8_t *payload)
{
	payload_fill(payload, connection->plan->size_bytes,
		     (struct stamp){ connection->index, (uint32_t)sequence });
}

void connection_fill_train(const struct connection *connection, uint64_t first,
			   uint8_t *const *payloads, unsigned count)
{
	payload_fill_train(payloads, count, connection->plan->size_bytes,
			   (struct stamp){ connection->index, (uint32_t)first });
}

void connection_note_arrival(struct connection *connection)
{
	connection->run->now_ns = clock_now_ns();
}

/* Finds which of its source's messages a payload is, or returns false. */
static bool identify(const struct connection *connection, struct bytes payload, uint64_t *sequence)
{
	uint64_t sent = connection->source->ledger.next;
	struct stamp stamp;
	uint32_t age;

	if (!payload_check(payload, connection->plan->size_bytes, &stamp))
		return false;
	age = (uint32_t)sent - stamp.sequence;
	*sequence = sent - age;
	return stamp.sender == connection->source->index && age > 0 && age <= sent;
}

/* Counts deliveries, and times one in every run->sample_interval of them. */
static void count_received(struct connection *connection, uint64_t first, uint64_t count)
{
	struct run *run = connection->run;
	struct results *results = run->results;

	for (; run->until_sample < count; run->until_sample += run->sample_interval) {
		uint64_t sequence = first + run->until_sample;
		uint64_t from_ns = run->plan->rate
					   ? run_due_ns(connection->source, sequence)
					   : ledger_sent_ns(&connection->source->ledger, sequence);

		histogram_record(&results->latency_ns, run->now_ns - from_ns);
	}
	run->until_sample -= count;
	results->received += count;
	results->elapsed_ns = run->now_ns - run->start_ns;
	run->in_flight -= count;
}

/* What the run passes over is lost. What is repeated, or was given up on, is out of turn. */
void connection_received_run(struct connection *connection, uint64_t first, uint64_t count)
{
	struct run *run = connection->run;
	struct ledger *ledger = &connection->source->ledger;
	uint64_t awaited = MAX(connection->expected, ledger->oldest), end = first + count;
	uint64_t first_in_turn = MIN(MAX(first, awaited), end);

	run->results->misordered += first_in_turn - first;
	connection->expected = MAX(connection->expected, end);
	if (first_in_turn == end)
		return;
	run->results->lost += first_in_turn - awaited;
	run->in_flight -= first_in_turn - awaited;
	count_received(connection, first_in_turn, end - first_in_turn);
	ledger_advance(ledger, awaited, end);
}

void connection_acknowledged(struct connection *connection)
{
	if (connection->expected < connection->ledger.next)
		connection_received_run(connection, connection->expected, 1);
	else
		connection_received_corrupt(connection);
}

void connection_received_unasked(struct connection *connection, unsigned count)
{
	struct run *run = connection->run;

	if (!run->start_ns)
		return;
	run->results->received += count;
	run->results->elapsed_ns = run->now_ns - run->start_ns;
}

void connection_received_corrupt(struct connection *connection)
{
	connection->run->results->corrupt++;
}

void connection_received(struct connection *connection, struct bytes payload)
{
	uint64_t sequence;

	if (!identify(connection, payload, &sequence))
		connection_received_corrupt(connection);
	else if (connection->plan->protocol->keeps_order)
		connection_received_run(connection, sequence, 1);
	else if (ledger_settle(&connection->source->ledger, sequence))
		count_received(connection, sequence, 1);
	else
		connection->run->results->misordered++;
}

void connection_received_train(struct connection *connection, const struct bytes *payloads,
			       unsigned count)
{
	struct ledger *ledger = &connection->ledger;

	for (unsigned at = 0; at < count;) {
		uint64_t first = ledger->oldest;
		unsigned matching =
			payload_check_train(payloads + at, count - at, connection->plan->size_bytes,
					    (struct stamp){ connection->index, (uint32_t)first });
		uint64_t settled = ledger_settle_oldest(ledger, matching);

		if (settled)
			count_received(connection, first, settled);
		else
			connection_received(connection, payloads[at]);
		at += MAX(settled, 1);
	}
}

void connection_fail(struct connection *connection, const char *format, ...)
{
	struct error *failure = &connection->run->results->failure;
	struct error cause;
	va_list arguments;

	if (failure->text[0])
		return;
	va_start(arguments, format);
	vsnprintf(cause.text, sizeof(cause.text), format, arguments);
	va_end(arguments);
	error_format(failure, "connection %u: %s", connection->index + 1, cause.text);
}
