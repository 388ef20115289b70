/* yodelctl: reads its command line, and has the command carried out. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "control/cli.h"
#include "control/rpc/place.h"
#include "control/rpc/spelling.h"
#include "control/rpc/vetting.h"
#include "control/suggest.h"
#include "control/yodelctl/help.h"
#include "control/yodelctl/invocation.h"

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

/* A room may be typed as its bytes, as it is spelt, or both. */
static int put_room(json_t *params, const struct parameter *parameter, const char *word,
		    struct error *error)
{
	struct room_name room;

	if (spelling_read_room(word, &room, error))
		return -EINVAL;
	if (json_object_set_new(params, parameter->name, spelling_of_room(room_name_bytes(&room))))
		return error_set(error, -ENOMEM, "out of memory");
	return 0;
}

static int put_word(json_t *params, const struct parameter *parameter, const char *word,
		    struct error *error)
{
	const char *name = parameter->name;

	if (parameter->is_room)
		return put_room(params, parameter, word, error);
	if (parameter->is_list && !json_object_get(params, name))
		json_object_set_new(params, name, json_array());
	if (parameter->is_list
		    ? json_array_append_new(json_object_get(params, name), json_string(word))
		    : json_object_set_new(params, name, json_string(word)))
		return error_set(error, -EILSEQ, "'%.100s' is not UTF-8 text", word);
	return 0;
}

/* A word is the command, or else the first of its strings that has no value yet, or joins its list.
 */
static int take_word(struct arguments *arguments, const char *word, struct error *error)
{
	const struct command *command = arguments->command;

	if (!command && strcmp(word, "help") == 0) {
		arguments->wants_help = true;
		return 0;
	}
	if (!command)
		return command_find(word, &arguments->command, error);
	for (const struct parameter *parameter = command->parameters; parameter->name; parameter++)
		if (parameter_is_positional(parameter) &&
		    (parameter->is_list || !json_object_get(arguments->params, parameter->name)))
			return put_word(arguments->params, parameter, word, error);
	return error_set(error, -EINVAL, "unexpected argument '%.100s'; the use is: yodelctl %s",
			 word, command_usage(command).text);
}

static int refuse_option(const struct command *command, const char *name, struct error *error)
{
	struct suggestion suggestion = suggestion_for(name);

	for (const struct option *option = options; option->name; option++)
		suggestion_offer(&suggestion, option->name, option->name);
	for (size_t i = 0; command && command->parameters[i].name; i++)
		if (command->parameters[i].is_flag || command->parameters[i].is_option)
			suggestion_offer(&suggestion, command->parameters[i].name,
					 command->parameters[i].name);
	if (suggestion_is_close(&suggestion))
		return error_set(error, -EINVAL, "--%s is not an option; the nearest is --%s", name,
				 suggestion.nearest);
	return error_set(error, -EINVAL,
			 "--%s is not an option; 'yodelctl help%s%s' lists the options", name,
			 command ? " " : "", command ? command->name : "");
}

/* getopt does not know a command's own options. A value follows as the next word, or after =. */
static int take_own_option(struct arguments *arguments, int option, char **argv,
			   struct error *error)
{
	const char *word = argv[optind - 1], *equals = strchrnul(word, '='), *value;
	const struct parameter *parameter;
	char name[32];

	if (optopt || strncmp(word, "--", 2) != 0 ||
	    !ascii_copy(name, sizeof(name), bytes_of(word + 2, (size_t)(equals - word - 2))))
		return cli_option_error(option, argv, error);
	parameter = arguments->command ? command_parameter(arguments->command, name) : NULL;
	if (!parameter || (!parameter->is_flag && !parameter->is_option))
		return refuse_option(arguments->command, name, error);
	if (parameter->is_flag && *equals)
		return error_set(error, -EINVAL, "--%s takes no value", name);
	if (parameter->is_flag)
		return json_object_set_new(arguments->params, name, json_true())
			       ? error_set(error, -ENOMEM, "out of memory")
			       : 0;
	value = *equals ? equals + 1 : argv[optind];
	if (!value)
		return cli_option_error(':', argv, error);
	optind += !*equals;
	return put_word(arguments->params, parameter, value, error);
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
	if (!arguments->command && !arguments->wants_help)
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
	int code = vet_parameters(invocation.command, invocation.params, &error);

	if (!code)
		code = invocation_run(&invocation, &error);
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
		help_print(arguments.command);
	else if (arguments.wants_version)
		puts("yodelctl " YODEL_VERSION);
	else
		return run(&arguments);
	return cli_finish();
}
