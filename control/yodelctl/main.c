/* yodelctl: turns its command line into one call on the control socket, and prints the result. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "control/cli.h"
#include "control/rpc/place.h"
#include "control/yodelctl/invocation.h"

#define USAGE_WIDTH 28

enum {
	OPTION_WORD = 1, /* what getopt calls an argument that is not an option */
	OPTION_HELP = CLI_LONG_OPTION,
	OPTION_JSON,
	OPTION_VERSION,
};

static const struct option options[] = {
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, OPTION_HELP },
	{ "version", no_argument, NULL, OPTION_VERSION },
	{ 0 },
};

struct arguments {
	const char *socket;
	bool wants_json, wants_help, wants_version;
	const struct command *command; /* NULL until one is named */
	json_t *params;
};

static void print_command(const struct command *command)
{
	struct command_usage usage = command_usage(command);
	bool fits = strlen(usage.text) <= USAGE_WIDTH;

	if (!fits)
		printf("  %s\n", usage.text);
	printf("  %-*s %s\n", USAGE_WIDTH, fits ? usage.text : "", command->help);
}

static void print_help(void)
{
	puts("Usage: yodelctl [-s SOCKET] [--json] [COMMAND]\n"
	     "\n"
	     "Looks at a running yodeld, and steers it. No command means status.\n");
	for (const struct command *command = commands; command < commands + COMMAND_COUNT;
	     command++)
		print_command(command);
	puts("\n"
	     "  -s SOCKET      the control socket, a path or @name; YODEL_SOCKET names it too\n"
	     "      --json     print the result as JSON, for scripts\n"
	     "  -h, --help     show this help\n"
	     "      --version  show the version\n"
	     "\n"
	     "Exits 0 on success, 1 on failure, and 2 on a wrong call.");
}

static int put_word(json_t *params, const struct parameter *parameter, const char *word)
{
	if (!parameter->is_list)
		return json_object_set_new(params, parameter->name, json_string(word));
	if (!json_object_get(params, parameter->name))
		json_object_set_new(params, parameter->name, json_array());
	return json_array_append_new(json_object_get(params, parameter->name), json_string(word));
}

/* A word is the command, or else the first of its strings that has no value yet, or joins its list.
 */
static int take_word(struct arguments *arguments, const char *word, struct error *error)
{
	const struct command *command = arguments->command;

	if (!command)
		return command_find(word, &arguments->command, error);
	for (const struct parameter *parameter = command->parameters; parameter->name;
	     parameter++) {
		if (parameter->is_flag || parameter->is_option ||
		    (!parameter->is_list && json_object_get(arguments->params, parameter->name)))
			continue;
		if (put_word(arguments->params, parameter, word))
			return error_set(error, -EILSEQ, "'%.100s' is not UTF-8 text", word);
		return 0;
	}
	return error_set(error, -EINVAL, "unexpected argument '%.100s'; the use is: yodelctl %s",
			 word, command_usage(command).text);
}

/* getopt does not know a command's own options. A value follows as the next word, or after =. */
static int take_own_option(struct arguments *arguments, int option, char **argv,
			   struct error *error)
{
	const char *word = argv[optind - 1], *equals = strchrnul(word, '='), *value;
	const struct parameter *parameter = NULL;
	char name[32];

	if (arguments->command && !optopt && strncmp(word, "--", 2) == 0 &&
	    ascii_copy(name, sizeof(name), bytes_of(word + 2, (size_t)(equals - word - 2))))
		parameter = command_parameter(arguments->command, name);
	if (parameter && parameter->is_flag && !*equals)
		return json_object_set_new(arguments->params, name, json_true())
			       ? error_set(error, -ENOMEM, "out of memory")
			       : 0;
	if (!parameter || !parameter->is_option)
		return cli_option_error(option, argv, error);
	value = *equals ? equals + 1 : argv[optind];
	if (!value)
		return cli_option_error(':', argv, error);
	optind += !*equals;
	if (put_word(arguments->params, parameter, value))
		return error_set(error, -EILSEQ, "'%.100s' is not UTF-8 text", value);
	return 0;
}

static int take_option(struct arguments *arguments, int option, char **argv, struct error *error)
{
	if (option == OPTION_WORD)
		return take_word(arguments, optarg, error);
	if (option == 's')
		arguments->socket = optarg;
	else if (option == OPTION_JSON)
		arguments->wants_json = true;
	else if (option == 'h' || option == OPTION_HELP)
		arguments->wants_help = true;
	else if (option == OPTION_VERSION)
		arguments->wants_version = true;
	else
		return take_own_option(arguments, option, argv, error);
	return 0;
}

static int parse_arguments(int argc, char **argv, struct arguments *arguments, struct error *error)
{
	int option, status = 0;

	while (status == 0 && (option = getopt_long(argc, argv, "-:s:h", options, NULL)) != -1)
		status = take_option(arguments, option, argv, error);
	while (status == 0 && optind < argc) /* after "--" */
		status = take_word(arguments, argv[optind++], error);
	/* As from -s "$UNSET", which must not steer whichever daemon is at the default place. */
	if (status == 0 && arguments->socket && !*arguments->socket)
		return error_set(error, -EINVAL, "-s is empty; give it a path or an @name");
	if (!arguments->command)
		arguments->command = &commands[COMMAND_STATUS];
	return status;
}

static const char *choose_socket(const char *given, struct place *fallback)
{
	const char *path = given ? given : getenv("YODEL_SOCKET");

	if (path && *path)
		return path;
	place_find(fallback);
	return fallback->path;
}

static int run(const struct arguments *arguments)
{
	struct place place;
	struct invocation invocation = { .command = arguments->command,
					 .params = arguments->params,
					 .socket = choose_socket(arguments->socket, &place),
					 .wants_json = arguments->wants_json };
	struct error error;
	int code = invocation_run(&invocation, &error);

	if (code)
		return cli_fail(code == RPC_INVALID_PARAMS ? EXIT_USAGE : EXIT_FAILURE, &error);
	return cli_finish();
}

int main(int argc, char **argv)
{
	json_auto_t *params = json_object();
	struct arguments arguments = { .params = params };
	struct error error;

	if (parse_arguments(argc, argv, &arguments, &error))
		return cli_fail(EXIT_USAGE, &error);
	if (arguments.wants_help)
		print_help();
	else if (arguments.wants_version)
		puts("yodelctl " YODEL_VERSION);
	else
		return run(&arguments);
	return cli_finish();
}
