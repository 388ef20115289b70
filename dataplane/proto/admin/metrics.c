#include "proto/admin/metrics.h"

#include "base/ascii.h"
#include "proto/admin/exposition.h"

/* Counters whose names start alike make one family, with the rest of the name for a label. */
static const struct reasons {
	const char *prefix, *family, *help;
} reason_families[] = {
	{ "drop_", "drops", "Packets, frames, notices and log lines dropped" },
	{ "closed_", "closes", "Sessions that ended other than in the ordinary way" },
	{ "refused_", "refusals", "Connections, requests and tokens refused" },
};

struct label {
	char text[32];
};

static struct label worker_label(unsigned worker)
{
	struct label label = { "" };
	struct writer out = writer_over(label.text, sizeof(label.text) - 1);

	writer_decimal(&out, worker);
	return label;
}

static struct label bound_label(unsigned bucket)
{
	struct label label = { "" };
	struct writer out = writer_over(label.text, sizeof(label.text) - 1);

	if (bucket < LATENCY_BOUNDS)
		exposition_put_seconds(&out, latency_bound_us(bucket) * NS_PER_US);
	else
		writer_text(&out, "+Inf");
	return label;
}

static void put_gauge(struct exposition *page, const char *name, const char *help,
		      struct sample sample)
{
	exposition_name(page, name, "");
	exposition_family(page, "gauge", NULL, help);
	exposition_sample(page, sample);
}

static void put_info(struct exposition *page, const char *label, const char *value,
		     const char *help)
{
	exposition_name(page, label, "_info");
	exposition_family(page, "gauge", label, help);
	exposition_sample(page, (struct sample){ .label_value = value, .value = 1 });
}

static void put_state(struct exposition *page, const struct figures *figures)
{
	put_info(page, "version", YODEL_VERSION, "The release that runs");
	put_info(page, "mode", figures->mode, "The mode that really serves");
	put_info(page, "engine", figures->engine, "The socket engine");
	put_gauge(page, "uptime_seconds", "Time since this process started",
		  (struct sample){ .value = figures->uptime_ns, .is_ns = true });
	put_gauge(page, "fallback", "1 if the configured mode could not start, and another serves",
		  (struct sample){ .value = figures->has_fallen_back });
	put_gauge(page, "draining", "1 during a drain",
		  (struct sample){ .value = figures->is_draining });
}

static void put_link(struct exposition *page, const struct hub *hub)
{
	const struct link_bulletin *link = &hub->bulletin.link;

	put_gauge(page, "cluster_configured", "1 if cluster.nats is set",
		  (struct sample){ .value = hub->uplink != NULL });
	put_gauge(page, "cluster_up", "1 while the link to NATS serves shared rooms",
		  (struct sample){ .value = link->is_up });
	put_gauge(page, "cluster_nodes", "Live nodes that this one hears, itself included",
		  (struct sample){ .value = link->nodes });
	put_gauge(page, "cluster_lag_records", "Stored records that this node has yet to look at",
		  (struct sample){ .value = link->lag_records });
	put_gauge(page, "cluster_lag_seconds", "The wait of the oldest record that waits here",
		  (struct sample){ .value = link->lag_ns, .is_ns = true });
	put_gauge(page, "cluster_subscriptions", "Subjects that this node follows for its members",
		  (struct sample){ .value = link->subscriptions });
	put_gauge(page, "cluster_round_trip_seconds", "The latest answer from the stream's leader",
		  (struct sample){ .value = link->round_trip_ns, .is_ns = true });
}

static void put_usage(struct exposition *page, const struct figures *figures)
{
#define X(name, help, key) \
	put_gauge(page, #name, help, \
		  (struct sample){ .value = figures->usage[USAGE_##name].used }); \
	put_gauge(page, "limit_" #name, "The value of " key, \
		  (struct sample){ .value = figures->usage[USAGE_##name].limit });
	USAGE_LIST(X)
#undef X
}

/* What follows the prefix, or NULL. */
static const char *name_after(unsigned counter, const char *prefix)
{
	const char *name = figure_counter_info(counter)->name;

	return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

static void put_reasons(struct exposition *page, const struct figures *figures,
			const struct reasons *reasons)
{
	exposition_name(page, reasons->family, "_total");
	exposition_family(page, "counter", "reason", reasons->help);
	for (unsigned i = 0; i < FIGURE_COUNTERS; i++) {
		const char *reason = name_after(i, reasons->prefix);

		if (reason)
			exposition_sample(page, (struct sample){ .label_value = reason,
								 .value = figures->counters[i] });
	}
}

static bool is_a_reason(unsigned counter)
{
	for (size_t i = 0; i < ARRAY_SIZE(reason_families); i++)
		if (name_after(counter, reason_families[i].prefix))
			return true;
	return false;
}

/* A unit goes last, and is a base one. Returns whether the counter is in nanoseconds. */
static bool name_counter(struct exposition *page, const char *name)
{
	bool is_ns = false, is_bytes = false;

	exposition_name(page, "", "");
	for (struct bytes rest = bytes_of_text(name); rest.len;) {
		struct bytes word = ascii_split(&rest, '_');

		if (ascii_is(word, "ns")) {
			is_ns = true;
		} else if (ascii_is(word, "bytes")) {
			is_bytes = true;
		} else {
			writer_put(&page->name, word);
			writer_u8(&page->name, '_');
		}
	}
	writer_text(&page->name, is_bytes ? "bytes_" : "");
	writer_text(&page->name, is_ns ? "seconds_total" : "total");
	return is_ns;
}

static void put_plain_counter(struct exposition *page, const struct figures *figures,
			      unsigned counter)
{
	const struct counter_info *info = figure_counter_info(counter);
	bool is_ns = name_counter(page, info->name);

	exposition_family(page, "counter", NULL, info->help);
	exposition_sample(page,
			  (struct sample){ .value = figures->counters[counter], .is_ns = is_ns });
}

static void put_worker_counter(struct exposition *page, const struct hub *hub, enum counter counter)
{
	bool is_ns = name_counter(page, counter_info[counter].name);

	exposition_family(page, "counter", "worker", counter_info[counter].help);
	for (unsigned i = 0; i < hub->shard_count; i++) {
		uint64_t value = counter_read(&hub->shards[i]->counters, counter);

		exposition_sample(page, (struct sample){ .label_value = worker_label(i).text,
							 .value = value,
							 .is_ns = is_ns });
	}
}

static void put_counters(struct exposition *page, const struct figures *figures)
{
	for (size_t i = 0; i < ARRAY_SIZE(reason_families); i++)
		put_reasons(page, figures, &reason_families[i]);
	for (unsigned i = 0; i < FIGURE_COUNTERS; i++) {
		if (i < COUNTER_COUNT && name_after(i, "worker_"))
			put_worker_counter(page, figures->hub, i);
		else if (!is_a_reason(i) && !page->is_reference)
			put_plain_counter(page, figures, i);
	}
}

static void put_worker_gauge(struct exposition *page, const struct hub *hub, enum gauge gauge)
{
	exposition_name(page, "worker_", gauge_info[gauge].name);
	exposition_family(page, "gauge", "worker", gauge_info[gauge].help);
	for (unsigned i = 0; i < hub->shard_count; i++)
		exposition_sample(page,
				  (struct sample){ .label_value = worker_label(i).text,
						   .value = hub->shards[i]->vitals.gauges[gauge] });
}

static void put_stuck_workers(struct exposition *page, const struct figures *figures)
{
	exposition_name(page, "worker_stuck", "");
	exposition_family(page, "gauge", "worker", "1 if it has had no pulse for 5 s");
	for (unsigned i = 0; i < figures->hub->shard_count; i++) {
		bool is_stuck = vitals_is_stuck(figures->hub, i, figures->now_ns);

		exposition_sample(page, (struct sample){ .label_value = worker_label(i).text,
							 .value = is_stuck });
	}
}

static void put_latency(struct exposition *page, const struct counter_info *info,
			const struct latency_sum *latency)
{
	uint64_t count = 0;

	exposition_name(page, info->name, "_seconds");
	exposition_family(page, "histogram", "le", info->help);
	for (unsigned i = 0; i < LATENCY_BUCKETS; i++) {
		count += latency->buckets[i];
		exposition_sample(page, (struct sample){ .suffix = "_bucket",
							 .label_value = bound_label(i).text,
							 .value = count });
	}
	exposition_sample(
		page, (struct sample){ .suffix = "_sum", .value = latency->sum_ns, .is_ns = true });
	exposition_sample(page, (struct sample){ .suffix = "_count", .value = count });
}

static void put_families(struct exposition *page, const struct figures *figures)
{
	put_state(page, figures);
	put_link(page, figures->hub);
	put_usage(page, figures);
	for (enum latency_kind kind = 0; kind < LATENCY_KINDS; kind++)
		put_latency(page, &latency_info[kind], &figures->latencies[kind]);
	put_counters(page, figures);
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
		put_worker_gauge(page, figures->hub, gauge);
	put_stuck_workers(page, figures);
}

void metrics_write(struct writer *out, const struct figures *figures)
{
	put_families(&(struct exposition){ .out = out }, figures);
}

void metrics_write_reference(struct writer *out)
{
	static const struct hub no_workers;

	put_families(&(struct exposition){ .out = out, .is_reference = true },
		     &(struct figures){ .hub = &no_workers });
}
