#include "control/yodeld/live_state.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/json_guard.h"
#include "control/config/value.h"
#include "control/filter_text.h"
#include "core/access.h"
#include "core/bans.h"
#include "filter/meter.h"

static json_t *describe_rule(enum rule_action action, const struct rule *rule)
{
	return json_pack("[ss]", rule_action_names[action], prefix_text(&rule->prefix).text);
}

static json_t *list_rule_changes(const struct rules *file, const struct rules *in_force)
{
	struct rules_walk walk = { .sets = { file, in_force } };
	json_t *changes = json_array();

	while (rules_step(&walk)) {
		if (!walk.after)
			json_array_append_new(changes, describe_rule(RULE_REMOVE, walk.before));
		else if (walk.after->origin == RULE_ADDED_LIVE)
			json_array_append_new(changes,
					      describe_rule(walk.after->action, walk.after));
	}
	return changes;
}

static json_t *list_bans(const struct bans *bans)
{
	json_t *list = json_array();

	for (size_t i = 0; bans && i < bans->count; i++) {
		const struct ban *ban = &bans->items[i];
		json_int_t until_ns = ban->until_ns == NEVER ? 0 : (json_int_t)ban->until_ns;

		json_array_append_new(list,
				      json_pack("[s%I]", ban->name, (size_t)ban->len, until_ns));
	}
	return list;
}

/* A mode that serves only because another failed is nobody's choice. */
static bool was_switched(const struct daemon *daemon)
{
	return mode_path(daemon_mode(daemon)) != mode_path(daemon->config->mode) &&
	       !daemon->fallback.text[daemon->engine_fallback_len];
}

int live_state_save(const struct daemon *daemon, FILE *to, struct error *error)
{
	const struct config *file = daemon_live_config(daemon);
	uint64_t rate = filter_rate(daemon->filter);
	json_auto_t *state = json_pack(
		"{ss sb sb so so}", "mode", mode_names[daemon_mode(daemon)], "mode_switched",
		was_switched(daemon), "nic_taken", bypass_status(daemon->bypass).has_taken_nic,
		"rules", list_rule_changes(file->filter_rules, filter_rules(daemon->filter)),
		"bans", list_bans(daemon->bans));

	if (rate != file->filter_rate)
		json_object_set_new(state, "rate", json_integer((json_int_t)rate));
	if (log_level != file->log.level)
		json_object_set_new(state, "log_level", json_string(log_level_names[log_level]));
	if (daemon->drain_ends_ns)
		json_object_set_new(state, "draining", json_true());
	if (json_dumpf(state, to, JSON_COMPACT))
		return error_set(error, -ENOMEM, "out of memory for the live state");
	return 0;
}

static int malformed(const char *part, struct error *error)
{
	return error_set(error, -EBADMSG, "the live state is malformed in its %s", part);
}

static int choose(const char *const *names, const json_t *name, unsigned *index,
		  struct error *error)
{
	const struct value_form form = { VALUE_CHOICE, .choices = names };

	return value_parse(&form, json_string_value(name) ?: "", index, error);
}

/* A mode that worked a moment ago must work again, or the earlier daemon had better go on. */
static int load_mode(struct daemon *daemon, const json_t *state, struct error *error)
{
	struct first_mode *first = &daemon->first_mode;
	unsigned served;

	if (choose(mode_names, json_object_get(state, "mode"), &served, error))
		return malformed("mode", error);
	if (json_is_true(json_object_get(state, "mode_switched")))
		first->mode = served;
	first->proven = served;
	first->is_forced |= json_is_true(json_object_get(state, "nic_taken"));
	return 0;
}

static bool parse_rule(json_t *pair, struct rule *rule, struct error *error)
{
	const char *name, *prefix;
	enum rule_action action;

	if (json_unpack(pair, "[ss]", &name, &prefix) || !filter_parse_action(name, &action))
		return false;
	*rule = (struct rule){ .action = action, .origin = RULE_ADDED_LIVE };
	return filter_parse_prefix(bytes_of_text(prefix), &rule->prefix, error) == 0;
}

/* The file may have caught up with it. */
static bool makes_a_difference(const struct rules *file, const struct rule *change)
{
	const struct rule *rule = rules_find(file, &change->prefix);

	return rule ? rule->action != change->action : change->action != RULE_REMOVE;
}

static int load_rules(struct daemon *daemon, const json_t *list, struct error *error)
{
	struct rule *changes = calloc(json_array_size(list) + 1, sizeof(*changes));
	size_t count = 0;
	int status = 0;

	if (!changes)
		return error_set(error, -ENOMEM, "out of memory for the filter's rules");
	for (size_t i = 0; status == 0 && i < json_array_size(list); i++) {
		if (parse_rule(json_array_get(list, i), &changes[count], error))
			count += makes_a_difference(filter_rules(daemon->filter), &changes[count]);
		else
			status = malformed("rules", error);
	}
	if (status == 0)
		status = filter_change(daemon->filter, NULL, changes, count, error);
	free(changes);
	return status;
}

static int load_rate(struct daemon *daemon, const json_t *rate, struct error *error)
{
	if (!rate)
		return 0;
	if (!json_is_integer(rate) || (uint64_t)json_integer_value(rate) > METER_RATE_MAX)
		return malformed("rate", error);
	filter_set_rate(daemon->filter, NULL, (uint64_t)json_integer_value(rate));
	return 0;
}

static int load_bans(struct daemon *daemon, const json_t *list, struct error *error)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		json_int_t until_ns;
		const char *name;
		struct bans *bans;

		if (i == BANS_MAX ||
		    json_unpack(json_array_get(list, i), "[sI]", &name, &until_ns) ||
		    !name_is_valid(bytes_of_text(name)))
			return malformed("bans", error);
		bans = bans_with(daemon->bans, bytes_of_text(name),
				 until_ns ? (uint64_t)until_ns : NEVER, clock_now_ns());
		if (!bans)
			return error_set(error, -ENOMEM, "out of memory for the bans");
		free(daemon->bans);
		daemon->bans = bans;
	}
	for (unsigned i = 0; i < daemon->hub->shard_count; i++)
		access_adopt_bans(daemon->hub->shards[i], daemon->bans);
	return 0;
}

static int load_log_level(const json_t *name, struct error *error)
{
	unsigned level;

	if (!name)
		return 0;
	if (choose(log_level_names, name, &level, error))
		return malformed("log_level", error);
	log_level = level;
	return 0;
}

/* An upgrade closes every session, so all that is left of a drain is to take no new ones. */
static void load_drain(struct daemon *daemon, const json_t *is_draining)
{
	if (!json_is_true(is_draining))
		return;
	daemon->drain_ends_ns = clock_now_ns();
	for (unsigned i = 0; i < daemon->hub->shard_count; i++)
		drain_begin(daemon->hub->shards[i], daemon->drain_ends_ns, daemon->drain_ends_ns);
}

int live_state_load(struct daemon *daemon, FILE *from, struct error *error)
{
	json_auto_t *state = NULL;

	json_guard_begin();
	state = json_loadf(from, 0, NULL);
	if (!json_guard_end())
		return error_set(error, -ENOMEM, "out of memory for the live state");
	load_drain(daemon, json_object_get(state, "draining"));
	return load_mode(daemon, state, error) ?:
		       load_rules(daemon, json_object_get(state, "rules"), error) ?:
		       load_rate(daemon, json_object_get(state, "rate"), error) ?:
		       load_bans(daemon, json_object_get(state, "bans"), error) ?:
		       load_log_level(json_object_get(state, "log_level"), error);
}
