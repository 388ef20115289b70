#include "control/yodeld/cluster_report.h"

#include "control/yodeld/daemon.h"
#include "core/shard.h"

static uint64_t queued_bytes(const struct hub *hub)
{
	uint64_t sum = 0;

	for (unsigned i = 0; i < hub->shard_count; i++)
		sum += hub->shards[i]->vitals.gauges[GAUGE_cluster_queued_bytes];
	return sum;
}

json_t *describe_cluster(const struct daemon *daemon)
{
	const struct cluster_options *options = &daemon->config->cluster.options;
	struct cluster_status status;

	if (!daemon->cluster)
		return json_null();
	status = cluster_status(daemon->cluster);
	/* clang-format off */
	return json_pack("{ss ss so ss so sI sI sI sI sI sI}",
		"state", status.is_up ? "up" : "down",
		"name", options->name,
		"server", rpc_text_or_null(status.server.text),
		"stream", options->stream,
		"trouble", rpc_text_or_null(status.trouble.text),
		"nodes", (json_int_t)status.nodes,
		"lag_records", (json_int_t)status.lag_records,
		"lag_ns", (json_int_t)status.lag_ns,
		"queued_bytes", (json_int_t)queued_bytes(daemon->hub),
		"subscriptions", (json_int_t)status.subscriptions,
		"round_trip_ns", (json_int_t)status.round_trip_ns);
	/* clang-format on */
}

static struct cluster_status status_or_zeros(const struct daemon *daemon)
{
	return daemon->cluster ? cluster_status(daemon->cluster) : (struct cluster_status){ 0 };
}

void add_cluster_counters(json_t *stats, const struct daemon *daemon)
{
	struct cluster_status status = status_or_zeros(daemon);

#define X(name, help) \
	json_object_set_new(stats, #name, json_integer((json_int_t)status.counters[LINK_##name]));
	CLUSTER_LINK_COUNTERS(X)
#undef X
}

void post_cluster_figures(struct daemon *daemon)
{
	struct cluster_status status = status_or_zeros(daemon);
	struct bulletin *bulletin = &daemon->hub->bulletin;

	bulletin->link.is_up = status.is_up;
	bulletin->link.nodes = status.nodes;
	bulletin->link.lag_records = status.lag_records;
	bulletin->link.lag_ns = status.lag_ns;
	bulletin->link.subscriptions = status.subscriptions;
	bulletin->link.round_trip_ns = status.round_trip_ns;
#define X(name, help) bulletin->counters[OUTSIDE_##name] = status.counters[LINK_##name];
	CLUSTER_LINK_COUNTERS(X)
#undef X
}
