#include "control/yodeld/config_handler.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/units.h"
#include "control/config/changes.h"
#include "control/config/draft.h"
#include "control/config/secrets.h"
#include "control/yodeld/daemon.h"

static void write_mode(const struct daemon *daemon, FILE *out)
{
	fputs(mode_names[daemon_mode(daemon)], out);
}

static void write_message_limit(const struct daemon *daemon, FILE *out)
{
	fputs(units_size_text(daemon->hub->settings->message_bytes).text, out);
}

static void write_rules(const struct rules *rules, enum rule_action action, FILE *out)
{
	const char *separator = "";

	for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
		if (rule->action != action)
			continue;
		fprintf(out, "%s%s", separator, prefix_text(&rule->prefix).text);
		separator = " ";
	}
}

static void write_denied(const struct daemon *daemon, FILE *out)
{
	write_rules(filter_rules(daemon->filter), RULE_DENY, out);
}

static void write_allowed(const struct daemon *daemon, FILE *out)
{
	write_rules(filter_rules(daemon->filter), RULE_ALLOW, out);
}

static void write_rate(const struct daemon *daemon, FILE *out)
{
	fprintf(out, "%" PRIu64, filter_rate(daemon->filter));
}

static void write_connection_limit(const struct daemon *daemon, FILE *out)
{
	fprintf(out, "%" PRIu64, daemon->hub->settings->connections);
}

static void write_level(const struct daemon *daemon UNUSED, FILE *out)
{
	fputs(log_level_names[log_level], out);
}

/* The keys whose value in force need not be the one that was written. */
static const struct {
	const char *section, *name;
	void (*write)(const struct daemon *daemon, FILE *out);
} actuals[] = {
	{ "server", "mode", write_mode },
	{ "limits", "message", write_message_limit },
	{ "filter", "deny", write_denied },
	{ "filter", "allow", write_allowed },
	{ "filter", "rate", write_rate },
	{ "log", "level", write_level },
	{ "limits", "connections", write_connection_limit },
};

static void write_value(const struct daemon *daemon, const struct key *key, FILE *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(actuals); i++) {
		if (key_is_in(key, actuals[i].section) && strcmp(key->name, actuals[i].name) == 0) {
			actuals[i].write(daemon, out);
			return;
		}
	}
	secrets_hide(config_text(key->is_live ? daemon_live_config(daemon) : daemon->config, key),
		     out);
}

/* Unlike rpc_text(), with no limit on its length. */
static json_t *safe_string(const char *text)
{
	size_t capacity = strlen(text) * ESCAPE_GROWTH + 1;
	char *escaped = malloc(capacity);
	struct writer out = writer_over(escaped, capacity);
	json_t *string;

	if (!escaped)
		return NULL;
	escape_text(&out, bytes_of_text(text));
	string = json_stringn(escaped, out.len);
	free(escaped);
	return string;
}

/* Warns of what yodeld would not read back as it is in force. */
static int put_text(json_t *object, const char *section, const char *name, const char *text,
		    json_t *warnings)
{
	if (!escape_is_plain(bytes_of_text(text)))
		json_array_append_new(
			warnings,
			json_sprintf("%s.%s has bytes that are shown escaped", section, name));
	if (strstr(text, SECRET_HIDDEN))
		json_array_append_new(
			warnings,
			json_sprintf("%s.%s has a secret, shown as " SECRET_HIDDEN, section, name));
	return json_object_set_new(object, name, safe_string(text));
}

static int put_key(const struct daemon *daemon, const struct key *key, json_t *result,
		   json_t *warnings)
{
	char *text = NULL;
	size_t len;
	FILE *out = open_memstream(&text, &len);
	int status;

	if (!out)
		return -1;
	write_value(daemon, key, out);
	status = ferror(out);
	/* Closing allocates too, and tells of a failure only by leaving no text. */
	status |= fclose(out) || !text;
	if (!json_object_get(result, key->section))
		json_object_set_new(result, key->section, json_object());
	if (!status)
		status = put_text(json_object_get(result, key->section), key->section, key->name,
				  text, warnings);
	free(text);
	return status;
}

static int put_room(const struct room_draft *room, json_t *rooms, json_t *warnings)
{
	json_t *section = json_object();
	int status = put_text(section, ROOM_SECTION, "glob", room->glob, warnings);

	list_for_each (node, &room->entries) {
		const struct entry *entry = container_of(node, struct entry, link);

		status |= put_text(section, ROOM_SECTION, entry->key->name, entry->text, warnings);
	}
	return json_array_append_new(rooms, section) | status;
}

int handle_config(void *context, struct rpc_call *call)
{
	const struct daemon *daemon = context;
	json_auto_t *result = json_object(), *rooms = json_array(), *warnings = json_array();
	int status = 0;

	for (const struct key *key = keys; key < keys + key_count; key++)
		if (!key_is_in(key, ROOM_SECTION))
			status |= put_key(daemon, key, result, warnings);
	list_for_each (node, &daemon->config->draft->rooms)
		status |= put_room(container_of(node, struct room_draft, link), rooms, warnings);
	status |= json_object_set(result, ROOM_SECTION, rooms);
	status |= json_object_set(result, "warnings", warnings);
	call->result = status ? NULL : json_incref(result);
	return 0;
}
