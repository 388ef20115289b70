#include "tests/bench/report.h"

#include <jansson.h>

#include "base/units.h"

/* A generator that is this busy seldom waits for the server, so the server waits for it. */
#define LIMITING_BUSY_PERCENT 90

static const struct percentile {
	const char *name;
	double percent;
} percentiles[] = {
	{ "min", 0 },	   { "p50", 50 },	{ "p90", 90 },	{ "p99", 99 },
	{ "p99.9", 99.9 }, { "p99.99", 99.99 }, { "max", 100 },
};

bool report_is_clean(const struct results *results)
{
	return !results->failure.text[0] && !results->lost && !results->corrupt &&
	       !results->misordered;
}

static double per_second(const struct results *results, uint64_t amount)
{
	return results->elapsed_ns ? (double)amount * NS_PER_S / (double)results->elapsed_ns : 0;
}

static uint64_t latency_at(const struct results *results, const struct percentile *percentile)
{
	return histogram_percentile(&results->latency_ns, percentile->percent);
}

static double busy_percent(const struct results *results)
{
	return 100 * (double)(results->driven_ns - results->idle_ns) /
	       (double)MAX(results->driven_ns, 1);
}

static bool was_the_limit(const struct results *results)
{
	return busy_percent(results) >= LIMITING_BUSY_PERCENT || results->frames.overflowed;
}

static double server_ns_each(const struct results *results)
{
	return (double)results->server_cpu_ns / (double)MAX(results->received, 1);
}

static double server_percent(const struct results *results)
{
	return 100 * (double)results->server_cpu_ns / (double)MAX(results->driven_ns, 1);
}

static void print_frames(const struct raw_tally *frames)
{
	if (frames->kind)
		printf("  frames    %s sent and %s received on %s; %s ignored, %s overflowed\n",
		       units_count_text(frames->sent).text, units_count_text(frames->received).text,
		       frames->kind, units_count_text(frames->ignored).text,
		       units_count_text(frames->overflowed).text);
}

static void print_latency(const struct results *results)
{
	printf("  latency ");
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		printf("  %s %s", percentiles[i].name,
		       units_time_rounded(latency_at(results, &percentiles[i])).text);
	putchar('\n');
}

static void print_costs(const struct plan *plan, const struct results *results)
{
	if (plan->server_pid)
		printf("  server    %.1fns of CPU for each delivery, %.0f%% of a core\n",
		       server_ns_each(results), server_percent(results));
	printf("  generator busy for %.0f%% of the run%s\n", busy_percent(results),
	       was_the_limit(results) ? ": it was the limit, and the server may do more" : "");
}

static void print_text(const struct plan *plan, const struct results *results)
{
	uint64_t rate = (uint64_t)per_second(results, results->received);

	printf("%s %s: connections %s, window %s, size %s\n", workload_names[plan->workload],
	       plan->url_text, units_count_text(plan->connections).text,
	       units_count_text(plan->window).text, units_size_text(plan->size_bytes).text);
	printf("  sent      %s\n", units_count_text(results->sent).text);
	printf("  received  %s in %s: %s a second, %s bytes a second\n",
	       units_count_text(results->received).text,
	       units_time_rounded(results->elapsed_ns).text, units_count_text(rate).text,
	       units_size_rounded(rate * plan->size_bytes).text);
	printf("  faults    %s lost, %s corrupt, %s misordered\n",
	       units_count_text(results->lost).text, units_count_text(results->corrupt).text,
	       units_count_text(results->misordered).text);
	print_frames(&results->frames);
	if (results->latency_ns.count)
		print_latency(results);
	if (results->received)
		print_costs(plan, results);
}

static void set_number(json_t *object, const char *key, uint64_t number)
{
	json_object_set_new(object, key, json_integer((json_int_t)number));
}

static json_t *frames_to_json(const struct raw_tally *frames)
{
	if (!frames->kind)
		return json_null();
	return json_pack("{ss sI sI sI sI}", "device", frames->kind, "sent",
			 (json_int_t)frames->sent, "received", (json_int_t)frames->received,
			 "ignored", (json_int_t)frames->ignored, "overflowed",
			 (json_int_t)frames->overflowed);
}

static void add_costs(json_t *report, const struct plan *plan, const struct results *results)
{
	json_object_set_new(report, "generator",
			    json_pack("{sf sb}", "busy_percent", busy_percent(results),
				      "was_the_limit", was_the_limit(results)));
	json_object_set_new(report, "server",
			    plan->server_pid ? json_pack("{sf sf}", "cpu_ns_per_delivery",
							 server_ns_each(results), "cpu_percent",
							 server_percent(results))
					     : json_null());
}

static void print_json(const struct plan *plan, const struct results *results)
{
	json_t *latency = json_object();
	json_t *report =
		json_pack("{ss so? sb sb sb sb}", "workload", workload_names[plan->workload], "url",
			  json_string(plan->url_text), "ok", report_is_clean(results), "fec",
			  plan->uses_fec, "gso", plan->uses_gso, "uring", plan->uses_uring);

	set_number(report, "connections", plan->connections);
	set_number(report, "window", plan->window);
	set_number(report, "size", plan->size_bytes);
	set_number(report, "rate", plan->rate);
	set_number(report, "rooms", MAX(plan->rooms, 1));
	set_number(report, "sent", results->sent);
	set_number(report, "received", results->received);
	set_number(report, "lost", results->lost);
	set_number(report, "corrupt", results->corrupt);
	set_number(report, "misordered", results->misordered);
	set_number(report, "elapsed_ns", results->elapsed_ns);
	json_object_set_new(report, "received_per_second",
			    json_real(per_second(results, results->received)));
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		set_number(latency, percentiles[i].name, latency_at(results, &percentiles[i]));
	json_object_set_new(report, "latency_ns", latency);
	set_number(report, "latency_samples", results->latency_ns.count);
	json_object_set_new(report, "frames", frames_to_json(&results->frames));
	add_costs(report, plan, results);
	json_dumpf(report, stdout, JSON_REAL_PRECISION(10));
	putchar('\n');
	json_decref(report);
}

void report_print(const struct plan *plan, const struct results *results)
{
	(plan->prints_json ? print_json : print_text)(plan, results);
}
