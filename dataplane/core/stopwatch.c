#include "core/stopwatch.h"

void stamps_add(struct stamps *stamps, struct stamp stamp)
{
	struct stamp *last = &stamps->items[MAX(stamps->count, 1) - 1];

	if (stamps->count == STAMPS_MAX || (stamps->count && last->since_ns == stamp.since_ns)) {
		last->since_ns = MIN(last->since_ns, stamp.since_ns);
		last->messages += stamp.messages;
	} else {
		stamps->items[stamps->count++] = stamp;
	}
}

void stamps_move(struct stamps *to, struct stamps *from)
{
	for (unsigned i = 0; i < from->count; i++)
		stamps_add(to, from->items[i]);
	from->count = 0;
}

void stopwatch_end_turn(struct stopwatch *stopwatch, const struct counters *counters,
			uint64_t began_ns, uint64_t now_ns)
{
	uint64_t inputs = counter_read(counters, COUNTER_stream_reads) +
			  counter_read(counters, COUNTER_datagrams_in);
	struct latency *latencies = stopwatch->latencies;
	struct stamps *sent = &stopwatch->this_turn;

	latency_record(&latencies[LATENCY_OF_turn], now_ns - began_ns, 1);
	latency_record(&latencies[LATENCY_OF_reply], now_ns - began_ns, inputs - stopwatch->inputs);
	stopwatch->inputs = inputs;
	for (unsigned i = 0; i < sent->count; i++)
		latency_record(&latencies[LATENCY_OF_delivery], now_ns - sent->items[i].since_ns,
			       sent->items[i].messages);
	sent->count = 0;
}
