#include "proto/admin/figures.h"

#include "core/history.h"

#define ROW(name, help) { #name, help },
const struct counter_info gauge_info[GAUGE_COUNT] = { GAUGE_LIST(ROW) };
const struct counter_info latency_info[LATENCY_KINDS] = { LATENCY_LIST(ROW) };
static const struct counter_info outside_info[OUTSIDE_COUNT] = { OUTSIDE_COUNTERS(ROW) };

const struct counter_info *figure_counter_info(unsigned counter)
{
	return counter < COUNTER_COUNT ? &counter_info[counter]
				       : &outside_info[counter - COUNTER_COUNT];
}

static void add_latency(struct latency_sum *sum, const struct latency *latency)
{
	sum->sum_ns += latency->sum_ns;
	for (unsigned i = 0; i < LATENCY_BUCKETS; i++)
		sum->buckets[i] += latency->buckets[i];
}

static void add_worker(struct figures *figures, const struct shard *shard)
{
	uint64_t memberships = shard->vitals.gauges[GAUGE_memberships];
	struct usage *most = &figures->usage[USAGE_memberships];

	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
		figures->counters[counter] += counter_read(&shard->counters, counter);
	for (enum latency_kind kind = 0; kind < LATENCY_KINDS; kind++)
		add_latency(&figures->latencies[kind], &shard->stopwatch.latencies[kind]);
	most->used = MAX(most->used, memberships);
}

static void read_usage(struct usage *usage, const struct hub *hub, const struct settings *limits)
{
	usage[USAGE_connections] = (struct usage){ hub->usage.sessions, limits->connections };
	usage[USAGE_rooms] = (struct usage){ hub->usage.rooms, limits->rooms };
	usage[USAGE_patterns] = (struct usage){ hub->usage.patterns, limits->patterns };
	usage[USAGE_memberships] = (struct usage){ .limit = limits->memberships };
	usage[USAGE_buffer_bytes] = (struct usage){ hub->usage.memory_bytes, limits->memory_bytes };
	usage[USAGE_history_bytes] =
		(struct usage){ history_used_bytes(hub), limits->history_bytes };
	usage[USAGE_last_value_bytes] =
		(struct usage){ hub->usage.last_value_bytes, limits->last_value_bytes };
}

void figures_read(struct figures *figures, const struct hub *hub, const struct settings *settings,
		  uint64_t now_ns)
{
	const struct bulletin *bulletin = &hub->bulletin;

	*figures = (struct figures){
		.hub = hub,
		.now_ns = now_ns,
		.mode = bulletin->mode,
		.engine = bulletin->engine,
		.has_fallen_back = bulletin->has_fallen_back,
		.is_draining = hub->shards[0]->drain.is_on,
		.uptime_ns = now_ns - bulletin->started_ns,
	};
	read_usage(figures->usage, hub, settings);
	for (unsigned i = 0; i < hub->shard_count; i++)
		add_worker(figures, hub->shards[i]);
	for (unsigned i = 0; i < OUTSIDE_COUNT; i++)
		figures->counters[COUNTER_COUNT + i] = bulletin->counters[i];
}
