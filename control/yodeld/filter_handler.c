#include "control/yodeld/filter_handler.h"

#include <inttypes.h>
#include <stdlib.h>

#include "control/config/value.h"
#include "control/filter_text.h"
#include "control/yodeld/daemon.h"
#include "filter/meter.h"

/* About 80 KB of JSON and a few milliseconds, after which other clients get their turn. */
#define RULES_PER_PAGE 1000

static const char *const origin_names[] = {
	[RULE_FROM_CONFIG] = "config",
	[RULE_ADDED_LIVE] = "live",
};

static json_t *summarise(const struct daemon *daemon)
{
	return json_pack("{sI sI sb}", "count", (json_int_t)filter_rules(daemon->filter)->count,
			 "rate", (json_int_t)filter_rate(daemon->filter), "xdp",
			 filter_maps(daemon->filter) &&
				 bypass_status(daemon->bypass).xdp_attachment);
}

static int parse_prefix_at(const json_t *values, size_t index, struct prefix *prefix,
			   struct error *error)
{
	const char *text = json_string_value(json_array_get(values, index));

	return filter_parse_prefix(bytes_of_text(text), prefix, error) ? RPC_INVALID_PARAMS : 0;
}

static json_t *describe_rule(const struct filter *filter, const struct rule *rule)
{
	return json_pack("{ss ss ss sI}", "prefix", prefix_text(&rule->prefix).text, "action",
			 rule_action_names[rule->action], "origin", origin_names[rule->origin],
			 "hits", (json_int_t)filter_hits(filter, rule));
}

/* A page starts after a prefix, not at a number, so changes between pages skip and repeat none. */
static int list_rules(struct daemon *daemon, const json_t *values, struct rpc_call *call)
{
	const struct rules *rules = filter_rules(daemon->filter);
	uint32_t start = 0, end;
	struct prefix after;
	json_t *page;

	if (json_array_size(values) > 1)
		return error_set(&call->error, RPC_INVALID_PARAMS,
				 "filter list takes at most one prefix, to start after");
	if (json_array_size(values)) {
		if (parse_prefix_at(values, 0, &after, &call->error))
			return RPC_INVALID_PARAMS;
		start = rules_after(rules, &after);
	}
	end = MIN(start + RULES_PER_PAGE, rules->count);
	page = json_array();
	for (uint32_t i = start; i < end; i++)
		json_array_append_new(page, describe_rule(daemon->filter, &rules->items[i]));
	call->result = summarise(daemon);
	json_object_set_new(call->result, "rules", page);
	json_object_set_new(call->result, "more", json_boolean(end < rules->count));
	return 0;
}

static int set_rate(struct daemon *daemon, const json_t *values, struct rpc_call *call)
{
	static const struct value_form form = { VALUE_COUNT, .max = METER_RATE_MAX };
	uint64_t rate;

	if (json_array_size(values) != 1)
		return error_set(&call->error, RPC_INVALID_PARAMS,
				 "filter rate takes one number: packets a second from one source, "
				 "or 0 for no limit");
	if (value_parse(&form, json_string_value(json_array_get(values, 0)), &rate, &call->error))
		return error_set(&call->error, RPC_INVALID_PARAMS, "filter rate: %s",
				 call->error.text);
	filter_set_rate(daemon->filter, daemon->workers, rate);
	log_info("filter: rate %" PRIu64, rate);
	call->result = summarise(daemon);
	return 0;
}

static int apply(struct daemon *daemon, enum rule_action action, const json_t *values,
		 struct rule *changes, struct error *error)
{
	size_t count = json_array_size(values);

	for (size_t i = 0; i < count; i++) {
		changes[i] = (struct rule){ .action = action, .origin = RULE_ADDED_LIVE };
		if (parse_prefix_at(values, i, &changes[i].prefix, error))
			return RPC_INVALID_PARAMS;
	}
	if (filter_change(daemon->filter, daemon->workers, changes, count, error))
		return RPC_FAILED;
	if (count == 1)
		log_info("filter: %s %s", rule_action_names[action],
			 prefix_text(&changes->prefix).text);
	else
		log_info("filter: %s %zu prefixes", rule_action_names[action], count);
	return 0;
}

static int change_rules(struct daemon *daemon, enum rule_action action, const json_t *values,
			struct rpc_call *call)
{
	struct rule *changes;
	int code;

	if (!json_array_size(values))
		return error_set(&call->error, RPC_INVALID_PARAMS,
				 "filter %s needs a prefix, such as 192.0.2.0/24",
				 rule_action_names[action]);
	changes = calloc(json_array_size(values), sizeof(*changes));
	if (!changes)
		return error_set(&call->error, RPC_INTERNAL_ERROR, "out of memory");
	code = apply(daemon, action, values, changes, &call->error);
	free(changes);
	if (!code)
		call->result = summarise(daemon);
	return code;
}

int handle_filter(void *context, struct rpc_call *call)
{
	const char *name = json_string_value(json_object_get(call->params, "action"));
	const json_t *values = json_object_get(call->params, "values");
	enum rule_action action;

	if (name && strcmp(name, "rate") == 0)
		return set_rate(context, values, call);
	if (name && filter_parse_action(name, &action))
		return change_rules(context, action, values, call);
	return list_rules(context, values, call);
}
