#include "control/yodeld/drift.h"

#include "base/clock.h"
#include "core/bans.h"

static void add_choice(json_t *drift, const char *name, const char *live, const char *file)
{
	if (strcmp(live, file) != 0)
		json_object_set_new(drift, name, json_pack("{ss ss}", "live", live, "file", file));
}

static void add_rules(json_t *drift, const struct rules *live, const struct rules *file)
{
	struct rules_walk walk = { .sets = { file, live } };
	int added = 0, changed = 0, removed = 0;

	while (rules_step(&walk)) {
		added += !walk.before;
		removed += !walk.after;
		changed += walk.before && walk.after && !rules_step_is_kept(&walk);
	}
	if (added || changed || removed)
		json_object_set_new(drift, "filter_rules",
				    json_pack("{si si si}", "added", added, "changed", changed,
					      "removed", removed));
}

static void add_rate(json_t *drift, uint64_t live, uint64_t file)
{
	if (live != file)
		json_object_set_new(
			drift, "filter_rate",
			json_pack("{sI sI}", "live", (json_int_t)live, "file", (json_int_t)file));
}

static void add_bans(json_t *drift, const struct bans *bans)
{
	uint64_t now_ns = clock_now_ns();
	json_int_t count = 0;

	for (size_t i = 0; bans && i < bans->count; i++)
		count += bans->items[i].until_ns > now_ns;
	if (count)
		json_object_set_new(drift, "bans", json_integer(count));
}

json_t *describe_drift(const struct daemon *daemon)
{
	const struct config *file = daemon_live_config(daemon);
	json_t *drift = json_object(), *waiting = reload_list_waiting(daemon);

	add_choice(drift, "mode", mode_names[daemon_mode(daemon)], mode_names[file->mode]);
	add_choice(drift, "log_level", log_level_names[log_level],
		   log_level_names[file->log.level]);
	add_rules(drift, filter_rules(daemon->filter), file->filter_rules);
	add_rate(drift, filter_rate(daemon->filter), file->filter_rate);
	add_bans(drift, daemon->bans);
	if (json_array_size(waiting))
		json_object_set(drift, "needs_restart", waiting);
	json_decref(waiting);
	return drift;
}
