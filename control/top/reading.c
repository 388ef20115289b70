#include "control/top/reading.h"

#include <fnmatch.h>

#include "base/clock.h"
#include "control/yodelctl/fields.h"

#define REASONS "@(drop_*|closed_*|refused_*|sessions_refused)"

const char *const latency_kinds[LATENCY_KIND_COUNT] = { "reply", "delivery", "turn" };

/* The same part of either sample. */
struct change {
	const json_t *before, *after;
};

static struct change member(struct change whole, const char *name)
{
	return (struct change){ json_object_get(whole.before, name),
				json_object_get(whole.after, name) };
}

static struct change item(struct change whole, size_t index)
{
	return (struct change){ json_array_get(whole.before, index),
				json_array_get(whole.after, index) };
}

static json_int_t growth(struct change number)
{
	return MAX(json_integer_value(number.after) - json_integer_value(number.before), 0);
}

static json_t *rates_of(struct change counters, double seconds)
{
	json_t *rates = json_object(), *total;
	const char *name;

	json_object_foreach((json_t *)counters.after, name, total) json_object_set_new(
		rates, name, json_real((double)growth(member(counters, name)) / seconds));
	return rates;
}

static bool goes_before(const json_t *drop, const json_t *other)
{
	double rate = real_at(drop, "per_second"), other_rate = real_at(other, "per_second");

	return rate == other_rate ? number_at(drop, "total") > number_at(other, "total")
				  : rate > other_rate;
}

static json_t *drops_of(json_t *counters, const json_t *rates)
{
	json_t *drops = json_array(), *total, *drop;
	const char *name;

	json_object_foreach(counters, name, total)
	{
		size_t at = json_array_size(drops);

		if (!json_integer_value(total) || fnmatch(REASONS, name, FNM_EXTMATCH))
			continue;
		drop = json_pack("{ss sf sO}", "reason", name, "per_second", real_at(rates, name),
				 "total", total);
		while (at && goes_before(drop, json_array_get(drops, at - 1)))
			at--;
		json_array_insert_new(drops, at, drop);
	}
	return drops;
}

/* Work is counted when its turn ends, so a long turn can overfill an interval. */
static double share_of(struct change time_ns, double seconds)
{
	return MIN((double)growth(time_ns) / NS_PER_S / seconds, 1.0);
}

static json_t *workers_of(struct change all, double seconds)
{
	json_t *workers = json_array();

	for (size_t i = 0; i < json_array_size(all.after); i++) {
		struct change worker = item(all, i);

		json_array_append_new(
			workers, json_pack("{sf sf sO?}", "busy",
					   share_of(member(worker, "busy_ns"), seconds), "spinning",
					   share_of(member(worker, "spin_ns"), seconds), "stuck",
					   member(worker, "stuck").after));
	}
	return workers;
}

/* Spread evenly over its bucket, as Prometheus has it. The last bucket has no upper end. */
static json_t *percentile(const json_t *bounds, const json_t *buckets, double rank)
{
	double low = 0;

	for (size_t i = 0; rank > 0 && i < json_array_size(buckets); i++) {
		double count = real_in(buckets, i), high = MAX(real_in(bounds, i), low);

		if (rank <= count)
			return json_real(low + (high - low) * rank / count);
		rank -= count;
		low = high;
	}
	return json_null();
}

static json_t *histogram_of(struct change totals, const json_t *bounds)
{
	json_t *buckets = json_array();
	json_int_t count = 0;

	for (size_t i = 0; i < json_array_size(totals.after); i++) {
		json_array_append_new(buckets, json_integer(growth(item(totals, i))));
		count += growth(item(totals, i));
	}
	return json_pack("{sI so so so}", "count", count, "p50_us",
			 percentile(bounds, buckets, 0.5 * (double)count), "p99_us",
			 percentile(bounds, buckets, 0.99 * (double)count), "buckets", buckets);
}

static json_t *latency_of(struct change totals)
{
	const json_t *bounds = member(totals, "bounds_us").after;
	json_t *latency = json_pack("{sO?}", "bounds_us", bounds);

	for (size_t i = 0; i < LATENCY_KIND_COUNT; i++)
		json_object_set_new(latency, latency_kinds[i],
				    histogram_of(member(totals, latency_kinds[i]), bounds));
	return latency;
}

json_t *reading_between(const json_t *before, const json_t *after)
{
	static const char *const as_they_are[] = { "version", "mode", "uptime_us", "draining",
						   "busiest_rooms" };
	struct change sample = { before, after }, counters = member(sample, "counters");
	double seconds = (double)growth(member(sample, "uptime_us")) * NS_PER_US / NS_PER_S;
	const json_t *connections = json_object_get(json_object_get(after, "usage"), "connections");
	json_t *reading =
		json_pack("{sI sf sI}", "time", (json_int_t)clock_wall_s(), "seconds", seconds,
			  "connections", (json_int_t)number_at(connections, "used"));

	for (size_t i = 0; i < ARRAY_SIZE(as_they_are); i++)
		json_object_set(reading, as_they_are[i], json_object_get(after, as_they_are[i]));
	json_object_set_new(reading, "rates", rates_of(counters, seconds));
	json_object_set_new(
		reading, "drops",
		drops_of(json_object_get(after, "counters"), json_object_get(reading, "rates")));
	json_object_set_new(reading, "workers", workers_of(member(sample, "workers"), seconds));
	json_object_set_new(reading, "latency", latency_of(member(sample, "latency")));
	return reading;
}
