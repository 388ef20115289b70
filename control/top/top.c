#include "control/top/top.h"

#include "control/top/display.h"
#include "control/top/lines.h"
#include "control/top/reading.h"
#include "control/top/terminal.h"
#include "control/yodelctl/fields.h"

#define INTERVAL_MIN_NS (100 * NS_PER_MS)
#define INTERVAL_MAX_NS (3600 * NS_PER_S)

struct options {
	uint64_t interval_ns, count;
	unsigned kind;
};

static int parse_options(const json_t *params, struct options *options, struct error *error)
{
	const char *interval = text_at(params, "interval"), *count = text_at(params, "count");
	const char *kind =
		has_text(params, "latency") ? text_at(params, "latency") : latency_kinds[0];

	*options = (struct options){ .interval_ns = NS_PER_S };
	if (has_text(params, "interval") &&
	    (units_parse_time(interval, &options->interval_ns) ||
	     options->interval_ns < INTERVAL_MIN_NS || options->interval_ns > INTERVAL_MAX_NS))
		return error_set(error, RPC_INVALID_PARAMS,
				 "--interval '%.60s': give a time from 100ms to 1h, such as 2s",
				 interval);
	if (has_text(params, "count") &&
	    (units_parse_count(count, &options->count) || !options->count))
		return error_set(error, RPC_INVALID_PARAMS,
				 "--count '%.60s': give a whole number, 1 or more", count);
	for (; options->kind < LATENCY_KIND_COUNT; options->kind++)
		if (strcmp(kind, latency_kinds[options->kind]) == 0)
			return 0;
	return error_set(error, RPC_INVALID_PARAMS,
			 "--latency '%.60s': give reply, delivery or turn", kind);
}

/* A daemon that is not there at the start is more likely a wrong socket than one to wait for. */
static int start_watch(struct watch *watch, struct error *error)
{
	struct answer first;

	watch_ask(watch->socket, &first);
	*error = first.error;
	json_decref(watch_take(watch, &first));
	return first.code;
}

static int follow(struct watch *watch, const struct options *options, bool wants_json,
		  struct error *error)
{
	const struct lines_options lines = { .count = options->count,
					     .latency_kind = latency_kinds[options->kind],
					     .wants_json = wants_json };

	/* A screen would be gone as soon as its count was up. */
	if (wants_json || options->count || !terminal_is_usable())
		return lines_run(watch, &lines, error);
	return display_run(watch, options->kind, error);
}

int top_run(const struct invocation *invocation, struct error *error)
{
	struct watch watch = { .socket = invocation->socket };
	struct options options;
	int code = parse_options(invocation->params, &options, error);

	if (code)
		return code;
	watch.interval_ns = options.interval_ns;
	code = start_watch(&watch, error);
	if (code == 0)
		code = follow(&watch, &options, invocation->wants_json, error);
	watch_close(&watch);
	return code;
}
