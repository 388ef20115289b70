#include "control/yodelctl/filter.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/saved_text.h"
#include "control/filter_text.h"
#include "control/rpc/connection.h"
#include "control/yodelctl/call.h"

/* What a request's prefixes may take of it. Each has two quotes and a comma besides. */
#define BATCH_BYTES (RPC_REQUEST_MAX - KIB)
#define PREFIX_OVERHEAD 3

/* An object's keys keep their order and come once, so a prefix that is given twice is sent once. */
static int add_prefix(json_t *prefixes, const char *text, struct error *error)
{
	struct prefix prefix;

	if (filter_parse_prefix(bytes_of_text(text), &prefix, error))
		return RPC_INVALID_PARAMS;
	if (json_object_set_new(prefixes, prefix_text(&prefix).text, json_null()))
		return error_set(error, -ENOMEM, "out of memory");
	return filter_check_size(json_object_size(prefixes), error);
}

static int add_line(json_t *prefixes, struct bytes text, struct error *error)
{
	char *line = strndup((const char *)text.data, text.len), *rest = line;
	int code = saved_text_check(text, error) ? RPC_INVALID_PARAMS : 0;

	if (!line)
		return error_set(error, -ENOMEM, "out of memory");
	line[strcspn(line, "#;")] = '\0';
	for (const char *word; !code && (word = strsep(&rest, PREFIX_SEPARATORS));)
		if (*word)
			code = add_prefix(prefixes, word, error);
	free(line);
	return code;
}

static int add_input(json_t *prefixes, struct error *error)
{
	size_t capacity = 0, number = 0;
	char *lines = NULL; /* several, where they end in CR alone */
	ssize_t len;
	int code = 0;

	while (!code && (len = getline(&lines, &capacity, stdin)) >= 0)
		for (struct bytes rest = bytes_of(lines, (size_t)len); !code && rest.len; number++)
			code = add_line(prefixes, saved_text_take_line(&rest), error);
	if (code)
		error_format(error, "standard input, line %zu: %s", number, error->text);
	else if (!feof(stdin))
		code = error_set(error, -errno, "cannot read standard input: %m");
	free(lines);
	return code;
}

/* All are checked before any is sent, so that one bad prefix changes nothing. */
static int gather(json_t *prefixes, const json_t *words, struct error *error)
{
	int code = 0;

	for (size_t i = 0; !code && i < json_array_size(words); i++) {
		const char *word = json_string_value(json_array_get(words, i));

		code = strcmp(word, "-") == 0 ? add_input(prefixes, error)
					      : add_prefix(prefixes, word, error);
	}
	return code;
}

static json_t *take_batch(json_t *prefixes, void **next)
{
	json_t *batch = json_array();

	for (size_t bytes = 0; *next; *next = json_object_iter_next(prefixes, *next)) {
		bytes += strlen(json_object_iter_key(*next)) + PREFIX_OVERHEAD;
		if (bytes > BATCH_BYTES)
			break;
		json_array_append_new(batch, json_string(json_object_iter_key(*next)));
	}
	return batch;
}

static int send_changes(const char *path, const struct command *command, json_t *params,
			json_t **result, struct error *error)
{
	json_auto_t *prefixes = json_object();
	int code = gather(prefixes, json_object_get(params, "values"), error);
	void *next = json_object_iter(prefixes);
	size_t done = 0;

	if (code)
		return code;
	do {
		json_object_set_new(params, "values", take_batch(prefixes, &next));
		json_decref(*result);
		*result = NULL;
		code = call_daemon(path, command, params, result, error);
		done += code ? 0 : json_array_size(json_object_get(params, "values"));
	} while (!code && next);
	if (code && done)
		error_format(error, "%.400s. The first %zu prefixes took effect, and no others",
			     error->text, done);
	return code;
}

static int fetch_pages(const char *path, const struct command *command, json_t *params,
		       json_t **result, struct error *error)
{
	int code = call_daemon(path, command, params, result, error);
	json_t *rules = json_object_get(*result, "rules");
	bool has_more = json_is_true(json_object_get(*result, "more"));

	json_object_set_new(params, "action", json_string("list"));
	while (!code && has_more) {
		json_t *last = json_array_get(rules, json_array_size(rules) - 1);
		json_auto_t *page = NULL;

		json_object_set_new(params, "values",
				    json_pack("[O]", json_object_get(last, "prefix")));
		code = call_daemon(path, command, params, &page, error);
		json_array_extend(rules, json_object_get(page, "rules"));
		has_more = json_is_true(json_object_get(page, "more"));
	}
	json_object_del(*result, "more");
	return code;
}

int filter_call(const char *path, const struct command *command, json_t *params, json_t **result,
		struct error *error)
{
	const char *name = json_string_value(json_object_get(params, "action"));
	enum rule_action action;

	if (name && filter_parse_action(name, &action))
		return send_changes(path, command, params, result, error);
	return fetch_pages(path, command, params, result, error);
}
