#include "control/yodeld/reload.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/config/changes.h"
#include "control/yodeld/daemon.h"
#include "control/yodeld/logging.h"
#include "control/yodeld/reload_keys.h"
#include "control/yodeld/reload_parts.h"

static const struct reload_part *const parts[] = {
	&reload_log,  &reload_settings,	 &reload_tls,
	&reload_keys, &reload_listeners, /* last, since a new one needs the new credentials and
					    limits */
};

static int apply(struct reload *reload, struct error *error)
{
	void *prepared[ARRAY_SIZE(parts)] = { 0 };
	size_t ready = 0;
	int status = 0;

	while (status == 0 && ready < ARRAY_SIZE(parts)) {
		if (parts[ready]->prepare)
			status = parts[ready]->prepare(reload, &prepared[ready], error);
		ready += status == 0;
	}
	if (status == 0)
		status = reload_filter(reload, error);
	for (size_t i = 0; i < ready; i++) {
		if (status == 0)
			parts[i]->commit(reload, prepared[i]);
		else if (parts[i]->abort)
			parts[i]->abort(prepared[i]);
	}
	return status;
}

void reload_note_applied(struct reload *reload, const char *key)
{
	for (size_t i = 0; i < json_array_size(reload->applied); i++)
		if (strcmp(json_string_value(json_array_get(reload->applied, i)), key) == 0)
			return;
	json_array_append_new(reload->applied, json_string(key));
}

static bool is_connections(const struct key *key)
{
	return key->offset == offsetof(struct config, settings.connections);
}

static bool waits(const struct daemon *daemon, const struct config *latest, const struct key *key)
{
	if (is_connections(key))
		return reload_connections(daemon, latest) != latest->settings.connections;
	return !key->is_live && config_differs(daemon->config, latest, key);
}

static void append_name(json_t *names, const struct key *key)
{
	json_array_append_new(names, json_sprintf("%s.%s", key->section, key->name));
}

static bool takes_effect(const struct reload *reload, const struct key *key)
{
	if (is_connections(key))
		return reload_connections(reload->daemon, reload->before) !=
		       reload_connections(reload->daemon, reload->after);
	return key->is_live && config_differs(reload->before, reload->after, key);
}

static json_t *list_live_changes(const struct reload *reload)
{
	json_t *names = json_array();

	for (const struct key *key = keys; key < keys + key_count; key++)
		if (takes_effect(reload, key))
			append_name(names, key);
	return names;
}

json_t *reload_list_waiting(const struct daemon *daemon)
{
	const struct config *latest = daemon->reloads.config;
	json_t *names = json_array();

	for (const struct key *key = keys; latest && key < keys + key_count; key++)
		if (waits(daemon, latest, key))
			append_name(names, key);
	return names;
}

/* A pipe would read as empty the second time, or never end. */
static int read_again(const struct config_source *source, struct config **config,
		      struct error *error)
{
	struct stat file;

	if (source->path && stat(source->path, &file) == 0 && !S_ISREG(file.st_mode))
		return error_set(
			error, -EINVAL,
			"%s is not a regular file, so it cannot be read again; give -c one",
			source->path);
	return config_load(source, config, error);
}

/* Any part may have opened the file, and only the words of its error keep the cause. */
static void explain_failure(const struct reloads *reloads, struct error *error)
{
	if (geteuid() != reloads->first_user && strstr(error->text, strerror(EACCES)))
		error_format(error,
			     "%s. Since it started, yodeld has become server.user (uid %u); let "
			     "that user read the file and enter its folders",
			     error->text, geteuid());
	error_format(error, "cannot reload, so nothing has changed: %s", error->text);
	log_error("%s", error->text);
}

static void log_keys(enum log_level level, const char *verdict, const json_t *names)
{
	for (size_t i = 0; i < json_array_size(names); i++)
		log_write(level, "reload: %s %s", json_string_value(json_array_get(names, i)),
			  verdict);
}

static json_t *conclude(const struct reload *reload)
{
	json_t *waiting = reload_list_waiting(reload->daemon);

	log_keys(LOG_LEVEL_INFO, "is applied", reload->applied);
	log_keys(LOG_LEVEL_WARNING, "needs a restart", waiting);
	log_info("reloaded");
	return json_pack("{so so}", "applied", reload->applied, "needs_restart", waiting);
}

/* Leaves in `config` the one that is no longer needed, or NULL. */
static int adopt(struct daemon *daemon, struct config **config, json_t **answer,
		 struct error *error)
{
	struct config *replaced = daemon->reloads.config;
	struct reload reload = { daemon, replaced ? replaced : daemon->config, *config, NULL };
	int status;

	reload.applied = list_live_changes(&reload);
	status = apply(&reload, error);
	if (status) {
		json_decref(reload.applied);
		return status;
	}
	daemon->reloads.config = *config;
	*config = replaced;
	*answer = conclude(&reload);
	return 0;
}

json_t *reload_daemon(struct daemon *daemon, struct error *error)
{
	struct config *config = NULL;
	json_t *answer = NULL;
	int status;

	manager_reloading();
	status = read_again(daemon->reloads.source, &config, error)
			 ?: adopt(daemon, &config, &answer, error);
	if (config)
		config_free(config);
	if (status)
		explain_failure(&daemon->reloads, error);
	counter_add(daemon_counters(daemon), status ? COUNTER_reloads_failed : COUNTER_reloads, 1);
	manager_ready();
	return answer;
}

void reloads_release(struct reloads *reloads)
{
	if (reloads->config)
		config_free(reloads->config);
	free(reloads->settings);
}
