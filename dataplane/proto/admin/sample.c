#include "proto/admin/sample.h"

#include "base/json.h"

/* Every value is followed by a comma, and the end of an array or object takes back the last. */
static void put_end(struct writer *out, const char *end)
{
	if (writer_fits(out) && out->data[out->len - 1] == ',')
		out->len--;
	writer_text(out, end);
}

static void put_key(struct writer *out, const char *key, const char *start)
{
	writer_u8(out, '"');
	writer_text(out, key);
	writer_text(out, "\":");
	writer_text(out, start);
}

static void put_item(struct writer *out, uint64_t value)
{
	writer_decimal(out, value);
	writer_u8(out, ',');
}

static void put_number(struct writer *out, const char *key, uint64_t value)
{
	put_key(out, key, "");
	put_item(out, value);
}

static void put_word(struct writer *out, const char *key, const char *word)
{
	put_key(out, key, "\"");
	writer_text(out, word);
	writer_text(out, "\",");
}

static void put_flag(struct writer *out, const char *key, bool flag)
{
	put_key(out, key, flag ? "true," : "false,");
}

static void put_usage(struct writer *out, const struct figures *figures)
{
#define NAME(name, help, key) #name,
	static const char *const names[USAGE_KINDS] = { USAGE_LIST(NAME) };

	put_key(out, "usage", "{");
	for (enum usage_kind kind = 0; kind < USAGE_KINDS; kind++) {
		put_key(out, names[kind], "{");
		put_number(out, "used", figures->usage[kind].used);
		put_number(out, "limit", figures->usage[kind].limit);
		put_end(out, "},");
	}
	put_end(out, "},");
}

static void put_counters(struct writer *out, const struct figures *figures)
{
	put_key(out, "counters", "{");
	for (unsigned i = 0; i < FIGURE_COUNTERS; i++)
		put_number(out, figure_counter_info(i)->name, figures->counters[i]);
	put_end(out, "},");
}

static void put_workers(struct writer *out, const struct figures *figures)
{
	put_key(out, "workers", "[");
	for (unsigned i = 0; i < figures->hub->shard_count; i++) {
		const struct shard *shard = figures->hub->shards[i];

		writer_u8(out, '{');
		put_number(out, "busy_ns", counter_read(&shard->counters, COUNTER_worker_busy_ns));
		put_number(out, "spin_ns", counter_read(&shard->counters, COUNTER_worker_spin_ns));
		put_number(out, "sleep_ns",
			   counter_read(&shard->counters, COUNTER_worker_sleep_ns));
		put_flag(out, "stuck", vitals_is_stuck(figures->hub, i, figures->now_ns));
		for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
			put_number(out, gauge_info[gauge].name, shard->vitals.gauges[gauge]);
		put_end(out, "},");
	}
	put_end(out, "],");
}

static void put_rooms(struct writer *out, const struct hub *hub)
{
	struct busiest_list list;

	vitals_busiest_rooms(hub, &list);
	put_key(out, "busiest_rooms", "[");
	for (const struct busy_room *room = list.rooms; room < list.rooms + list.count; room++) {
		writer_u8(out, '{');
		put_number(out, "messages_per_second", room->messages);
		put_number(out, "bytes_per_second", room->bytes);
		put_number(out, "members", room->members);
		json_put_bytes(out, "room", "room_base64", busy_room_name(room));
		writer_text(out, "},");
	}
	put_end(out, "],");
}

static void put_latencies(struct writer *out, const struct figures *figures)
{
	put_key(out, "latency", "{");
	put_key(out, "bounds_us", "[");
	for (unsigned i = 0; i < LATENCY_BOUNDS; i++)
		put_item(out, latency_bound_us(i));
	put_end(out, "],");
	for (enum latency_kind kind = 0; kind < LATENCY_KINDS; kind++) {
		put_key(out, latency_info[kind].name, "[");
		for (unsigned i = 0; i < LATENCY_BUCKETS; i++)
			put_item(out, figures->latencies[kind].buckets[i]);
		put_end(out, "],");
	}
	put_end(out, "},");
}

void sample_write(struct writer *out, const struct figures *figures)
{
	writer_u8(out, '{');
	put_word(out, "version", YODEL_VERSION);
	put_word(out, "mode", figures->mode);
	put_word(out, "engine", figures->engine);
	put_flag(out, "draining", figures->is_draining);
	put_number(out, "uptime_us", figures->uptime_ns / NS_PER_US);
	put_usage(out, figures);
	put_counters(out, figures);
	put_workers(out, figures);
	put_rooms(out, figures->hub);
	put_latencies(out, figures);
	put_end(out, "}\n");
}
