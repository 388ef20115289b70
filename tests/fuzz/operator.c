/* What an operator writes: control requests, configuration files, and single values. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/units.h"
#include "control/config/config.h"
#include "control/config/secrets.h"
#include "control/filter_text.h"
#include "control/key_file.h"
#include "control/rpc/spelling.h"
#include "tests/fuzz/fuzz.h"

static int return_parameters(void *context UNUSED, struct rpc_call *call)
{
	call->result = json_deep_copy(call->params);
	return 0;
}

/* The handlers need a daemon, so this stops where they would begin. */
void fuzz_control(struct bytes input)
{
	rpc_handler *handlers[COMMAND_COUNT];
	json_auto_t *response = NULL;

	for (size_t i = 0; i < COMMAND_COUNT; i++)
		handlers[i] = return_parameters;
	response = rpc_answer(&(struct rpc_service){ .handlers = handlers }, input);
	if (response) {
		assert_true(!json_object_get(response, "result") !=
			    !json_object_get(response, "error"));
		assert_true(json_dumpb(response, NULL, 0, 0) > 0);
	} else {
		json_auto_t *request = json_loadb((const char *)input.data, input.len, 0, NULL);

		assert_true(request && !json_object_get(request, "id"));
	}
}

static bool starts_with_word(struct bytes text, const char *word)
{
	size_t len = strlen(word);

	return len < text.len && strncasecmp((const char *)text.data, word, len) == 0 &&
	       !isalpha(text.data[len]);
}

/* Given a key that ends like this, loading would open any file, or look up any user. */
static bool reaches_outside(struct bytes input)
{
	static const char *const endings[] = { "file", "cert", "key",	"ca",
					       "root", "user", "group", "credentials" };

	for (size_t at = 0; at < input.len; at++)
		for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
			if (starts_with_word(bytes_after(input, at), endings[i]))
				return true;
	return false;
}

static void load(const struct config_source *source)
{
	struct error error = { 0 };
	struct config *config;

	if (config_load(source, &config, &error) == 0)
		config_free(config);
	else
		assert_true(*secrets_hidden(error.text).text);
}

static void read_keys(struct bytes text)
{
	static struct keyring keyring;
	struct error error;

	keyring.count = 0;
	if (key_file_parse(text, &keyring, &error) == 0)
		assert_in_range(keyring.count, 1, KEYRING_KEYS_MAX);
}

/* The input is tried as a file of keys, as a configuration file, and as one -o option. */
void fuzz_config(struct bytes input)
{
	char path[32], *option;
	int fd;

	read_keys(input);
	if (reaches_outside(input))
		return;
	fd = memfd_create("yodel.ini", MFD_CLOEXEC);
	assert_int_equal(write(fd, input.data, input.len), input.len);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	load(&(struct config_source){ .path = path });
	close(fd);
	option = text_of(input);
	load(&(struct config_source){ NULL, (const char *const[]){ option }, 1 });
	free(option);
}

static void check_unit(const char *text, int (*parse)(const char *, uint64_t *),
		       struct units_text (*print)(uint64_t))
{
	uint64_t first, second;

	if (parse(text, &first))
		return;
	assert_int_equal(parse(print(first).text, &second), 0);
	assert_int_equal(first, second);
}

static void check_spelling(struct bytes name)
{
	json_auto_t *spelling = spelling_of_room(name);
	struct room_name read;
	struct error error;

	assert_int_equal(spelling_read_room(json_string_value(spelling), &read, &error), 0);
	assert_true(bytes_equal(room_name_bytes(&read), name));
}

static void check_prefix(struct bytes text)
{
	struct prefix first, second;

	if (prefix_parse(text, &first))
		return;
	assert_true(prefix_contains(&first, &first.ip));
	first = prefix_network(&first);
	assert_int_equal(prefix_parse(bytes_of_text(prefix_text(&first).text), &second), 0);
	assert_memory_equal(&first, &second, sizeof(first));
}

/* Whatever can be printed must read back the same. */
void fuzz_values(struct bytes input)
{
	char *text = text_of(input);
	struct room_name name;
	struct rules *rules;
	struct error error;
	uint64_t count;

	units_parse_count(text, &count);
	check_unit(text, units_parse_size, units_size_text);
	check_unit(text, units_parse_time, units_time_text);
	check_prefix(input);
	spelling_read_room(text, &name, &error);
	if (input.len && input.len <= ROOM_NAME_MAX)
		check_spelling(input);
	if (filter_parse_list(&no_rules, text, RULE_DENY, &rules, &error) == 0)
		free(rules);
	secrets_hidden(text);
	free(text);
}
