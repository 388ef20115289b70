#include "control/trace/tally.h"

#include <stdlib.h>
#include <string.h>

struct tally *tally_new(unsigned workers)
{
	struct tally *tally = calloc(1, sizeof(*tally) + workers * sizeof(*tally->workers));

	if (tally)
		tally->worker_count = workers;
	return tally;
}

static unsigned log2_of(uint64_t value)
{
	return 63 - (unsigned)__builtin_clzll(value);
}

static unsigned band_of(uint64_t latency_ns)
{
	unsigned shift = log2_of(latency_ns | 1U << BAND_BITS) - BAND_BITS;

	return (shift << BAND_BITS) + (unsigned)(latency_ns >> shift);
}

static void add_turn(struct tally *tally, struct worker_tally *worker,
		     const struct trace_event *event)
{
	struct sample sample = timeline_end_turn(&worker->timeline, &event->turn, event->at_ns);
	struct breakdown *band = &tally->bands[band_of(sample.latency_ns)];

	histogram_record(&tally->latency, sample.latency_ns);
	histogram_record(&worker->latency, sample.latency_ns);
	histogram_record(&tally->by_depth[MIN(log2_of(sample.depth), DEPTH_CLASSES - 1)],
			 sample.latency_ns);
	tally->untimed += !event->turn.arrived_ns;
	band->samples++;
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		band->cause_ns[cause] += (double)sample.cause_ns[cause];
}

/* A new name takes the place of the least, so that a crowd of small ones hides no large one. */
static void blame(struct tally *tally, const char name[TRACE_NAME_BYTES], uint64_t ns)
{
	struct rival *least = tally->rivals;

	for (struct rival *rival = tally->rivals; rival < tally->rivals + RIVALS_MAX; rival++) {
		if (strncmp(rival->name, name, TRACE_NAME_BYTES) == 0) {
			rival->ns += ns;
			return;
		}
		if (rival->ns < least->ns)
			least = rival;
	}
	memcpy(least->name, name, TRACE_NAME_BYTES - 1);
	least->ns = ns;
}

static void add_state(struct tally *tally, struct worker_tally *worker,
		      const struct trace_event *event)
{
	uint64_t waited_ns = timeline_enter(&worker->timeline, event->state, event->at_ns);

	worker->cpu_wait_ns += waited_ns;
	if (waited_ns && *event->rival)
		blame(tally, event->rival, waited_ns);
}

void tally_add(struct tally *tally, const struct trace_event *event)
{
	if (event->worker >= tally->worker_count)
		return;
	if (event->is_turn)
		add_turn(tally, &tally->workers[event->worker], event);
	else
		add_state(tally, &tally->workers[event->worker], event);
}

/* The band in which the tail begins gives its share of each cause. */
struct breakdown tally_tail(const struct tally *tally)
{
	uint64_t wanted = howmany(tally->latency.count * TAIL_PERCENT, 100);
	struct breakdown tail = { 0 };

	for (unsigned i = BANDS; i-- > 0;) {
		const struct breakdown *band = &tally->bands[i];
		double taken = MIN(band->samples, (double)wanted - tail.samples);

		if (taken <= 0)
			continue;
		tail.samples += taken;
		for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
			tail.cause_ns[cause] += band->cause_ns[cause] * taken / band->samples;
	}
	return tail;
}

const struct rival *tally_main_rival(const struct tally *tally)
{
	const struct rival *most = tally->rivals;

	for (const struct rival *rival = most; rival < tally->rivals + RIVALS_MAX; rival++)
		if (rival->ns > most->ns)
			most = rival;
	return most->ns ? most : NULL;
}
