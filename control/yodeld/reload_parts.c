#include "control/yodeld/reload_parts.h"

#include <errno.h>
#include <stdlib.h>

#include "base/units.h"
#include "control/config/changes.h"
#include "control/yodeld/daemon.h"
#include "core/history.h"
#include "core/shard.h"

uint64_t reload_connections(const struct daemon *daemon, const struct config *config)
{
	return MIN(config->settings.connections, daemon->config->settings.connections);
}

static int prepare_settings(const struct reload *reload, void **prepared, struct error *error)
{
	const struct settings *first = &reload->daemon->config->settings;
	uint64_t backlog_bytes = reload->after->settings.backlog_bytes;
	struct settings *settings;

	if (backlog_bytes < first->message_bytes)
		return error_set(error, -EINVAL,
				 "limits.backlog: %s is below the limits.message that is in force, "
				 "%s; restart to lower both",
				 units_size_text(backlog_bytes).text,
				 units_size_text(first->message_bytes).text);
	*prepared = settings = malloc(sizeof(*settings));
	if (!settings)
		return error_set(error, -ENOMEM, "out of memory");
	*settings = *first;
	config_copy_live_settings(reload->after, settings);
	settings->connections = reload_connections(reload->daemon, reload->after);
	return 0;
}

static bool have_same_times(const struct settings *a, const struct settings *b)
{
	return a->idle_ns == b->idle_ns && a->request_ns == b->request_ns &&
	       a->auth_ns == b->auth_ns;
}

static void adopt_settings(struct shard *shard, void *settings)
{
	if (!have_same_times(shard->settings, settings))
		screen_review_sessions(shard);
	shard->settings = settings;
	history_return_spare(shard);
}

static void commit_settings(struct reload *reload, void *settings)
{
	struct daemon *daemon = reload->daemon;

	workers_call(daemon->workers, adopt_settings, settings);
	daemon->hub->settings = settings;
	free(daemon->reloads.settings);
	daemon->reloads.settings = settings;
}

const struct reload_part reload_settings = { prepare_settings, commit_settings, free };

/* What one difference between two versions of the file does to the rules in force, if anything. A
 * live rule outranks the file, until the file says the same. */
static bool find_change(const struct rules_walk *files, const struct rules *in_force,
			struct rule *change)
{
	const struct rule *current;

	*change = files->after ? *files->after : *files->before;
	if (!files->after)
		change->action = RULE_REMOVE;
	current = rules_find(in_force, &change->prefix);
	if (!current)
		return files->after;
	return current->origin == RULE_FROM_CONFIG || current->action == change->action;
}

static int change_rules(const struct reload *reload, struct error *error)
{
	const struct rules *before = reload->before->filter_rules;
	const struct rules *after = reload->after->filter_rules;
	struct rule *changes = calloc(before->count + after->count + 1, sizeof(*changes));
	struct rules_walk files = { .sets = { before, after } };
	struct daemon *daemon = reload->daemon;
	size_t count = 0;
	int status;

	if (!changes)
		return error_set(error, -ENOMEM, "out of memory for the filter's rules");
	while (rules_step(&files))
		if (!rules_step_is_kept(&files))
			count += find_change(&files, filter_rules(daemon->filter), &changes[count]);
	status = filter_change(daemon->filter, daemon->workers, changes, count, error);
	free(changes);
	return status;
}

int reload_filter(const struct reload *reload, struct error *error)
{
	uint64_t rate = reload->after->filter_rate;
	int status = change_rules(reload, error);

	if (status == 0 && rate != reload->before->filter_rate)
		filter_set_rate(reload->daemon->filter, reload->daemon->workers, rate);
	return status;
}
