/* yodel: the command-line client. One row for each command and option feeds parsing and help. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/command/argument.h"
#include "client/command/command.h"
#include "client/command/interrupt.h"
#include "client/command/say.h"

enum {
	SUB = 1,
	PUB = 2,
	CHAT = 4,
	PING = 8,
	IN_ROOMS = SUB | PUB | CHAT
};

static const struct command {
	const char *name;
	unsigned bit;
	int (*run)(const struct call *call);
	const char *help;
} commands[] = {
	{ "sub", SUB, sub_run, "Print each message of a room, and a newline." },
	{ "pub", PUB, pub_run,
	  "Publish each line of the input; exit 0 once all are acknowledged." },
	{ "chat", CHAT, chat_run, "Talk in a room. /who lists its members, and /quit leaves." },
	{ "ping", PING, ping_run, "Measure the round trip to an echo listener, on any transport." },
};

enum option_id {
	OPTION_AFTER = 1,
	OPTION_DELIVERY,
	OPTION_POSITIONS,
	OPTION_LAST,
	OPTION_NO_ACK,
	OPTION_COUNT,
	OPTION_INTERVAL,
	OPTION_SIZE,
	OPTION_NAME,
	OPTION_TOKEN,
	OPTION_FEC,
	OPTION_WAIT,
	OPTION_CA,
	OPTION_SERVER_NAME,
	OPTION_CERT,
	OPTION_KEY,
	OPTION_INSECURE,
	OPTION_HELP,
};

static const struct option_row {
	enum option_id id;
	unsigned commands;
	const char *name, *value, *help;
} option_rows[] = {
	{ OPTION_AFTER, SUB | CHAT, "after", "POSITION",
	  "start after it; 'last' starts at the room's last value" },
	{ OPTION_DELIVERY, SUB, "delivery", "all|latest", "every message, or only the newest" },
	{ OPTION_POSITIONS, SUB, "positions", NULL, "put its position and a tab before each" },
	{ OPTION_COUNT, SUB, "count", "N", "exit after N messages" },
	{ OPTION_LAST, PUB, "last", NULL, "also keep each as the room's last value" },
	{ OPTION_NO_ACK, PUB, "no-ack", NULL, "send each once, and do not ask whether it came" },
	{ OPTION_COUNT, PING, "count", "N", "how many to send (5)" },
	{ OPTION_INTERVAL, PING, "interval", "TIME", "between them (200ms)" },
	{ OPTION_SIZE, PING, "size", "SIZE", "of each (64)" },
	{ OPTION_WAIT, PING, "wait", "TIME", "for each reply (1s)" },
	{ OPTION_NAME, IN_ROOMS, "name", "NAME", "what other members see" },
	{ OPTION_TOKEN, IN_ROOMS, "token", "TOKEN",
	  "authenticate; $YODEL_TOKEN keeps it off the command line" },
	{ OPTION_FEC, IN_ROOMS, "fec", NULL, "repair single losses from parity packets" },
	{ OPTION_WAIT, IN_ROOMS, "wait", "TIME", "how long to try to connect (3s)" },
	{ OPTION_CA, IN_ROOMS | PING, "ca", "FILE", "dtls://: whom to trust (the system's list)" },
	{ OPTION_SERVER_NAME, IN_ROOMS | PING, "server-name", "NAME",
	  "dtls://: who the server must be (the URL's host)" },
	{ OPTION_CERT, IN_ROOMS | PING, "cert", "FILE", "dtls://: the client's certificate" },
	{ OPTION_KEY, IN_ROOMS | PING, "key", "FILE", "dtls://: its key, if not in that file" },
	{ OPTION_INSECURE, IN_ROOMS | PING, "insecure", NULL, "dtls://: do not verify the server" },
	{ OPTION_HELP, IN_ROOMS | PING, "help", NULL, "show this" },
};

static const char *operands_of(const struct command *command)
{
	return command->bit & IN_ROOMS ? "URL ROOM" : "URL";
}

static void print_overview(FILE *out)
{
	fputs("Usage: yodel COMMAND URL [ROOM] [OPTION]...\n\n", out);
	for (const struct command *at = commands; at < commands + ARRAY_SIZE(commands); at++)
		fprintf(out, "  %-4s %-8s  %s\n", at->name, operands_of(at), at->help);
	fputs("\nURL is udp://HOST:PORT or dtls://HOST:PORT. By default a server has chat on\n"
	      "udp://127.0.0.1:9002, and echo on udp://127.0.0.1:9001.\n"
	      "'yodel COMMAND --help' lists the options.\n",
	      out);
}

static void print_help(const struct command *command)
{
	printf("Usage: yodel %s %s [OPTION]...\n%s\n\n", command->name, operands_of(command),
	       command->help);
	for (size_t i = 0; i < ARRAY_SIZE(option_rows); i++) {
		const struct option_row *row = &option_rows[i];

		if (row->commands & command->bit)
			printf("  --%s %-*s %s\n", row->name, 20 - (int)strlen(row->name),
			       row->value ? row->value : "", row->help);
	}
}

static int take_after(struct yodel_join_options *join, struct error *error)
{
	join->after = strcmp(optarg, "last") == 0 ? YODEL_AFTER_LAST_VALUE : YODEL_AFTER_POSITION;
	if (join->after == YODEL_AFTER_POSITION && yodel_position_parse(optarg, &join->position))
		return error_set(
			error, -EINVAL,
			"--after takes 'last' or a position, as --positions shows, not '%s'",
			optarg);
	return 0;
}

static int take_delivery(struct yodel_join_options *join, struct error *error)
{
	if (strcmp(optarg, "all") == 0)
		join->delivery = YODEL_DELIVERY_ALL;
	else if (strcmp(optarg, "latest") == 0)
		join->delivery = YODEL_DELIVERY_LATEST;
	else
		return error_set(error, -EINVAL, "--delivery takes all or latest, not '%s'",
				 optarg);
	return 0;
}

static int take_option(const struct command *command, struct call *call, int id,
		       struct error *error)
{
	switch (id) {
	case OPTION_AFTER:
		return take_after(&call->join, error);
	case OPTION_DELIVERY:
		return take_delivery(&call->join, error);
	case OPTION_COUNT:
		return argument_count("count", INT64_MAX, &call->count, error);
	case OPTION_INTERVAL:
		return argument_time("interval", &call->interval_ns, error);
	case OPTION_SIZE:
		return argument_size("size", PING_SIZE_MIN, PING_SIZE_MAX, &call->size_bytes,
				     error);
	case OPTION_WAIT:
		return argument_time("wait", &call->wait_ns, error);
	case OPTION_POSITIONS:
		call->shows_positions = true;
		return 0;
	case OPTION_LAST:
		call->publish.flags |= YODEL_PUBLISH_LAST_VALUE;
		return 0;
	case OPTION_NO_ACK:
		call->publish.flags |= YODEL_PUBLISH_NO_ACK;
		return 0;
	case OPTION_NAME:
		call->name = optarg;
		return 0;
	case OPTION_TOKEN:
		call->token = optarg;
		return 0;
	case OPTION_FEC:
		call->uses_fec = true;
		return 0;
	case OPTION_CA:
		call->dtls.ca_file = optarg;
		return 0;
	case OPTION_SERVER_NAME:
		call->dtls.server_name = optarg;
		return 0;
	case OPTION_CERT:
		call->dtls.cert_file = optarg;
		return 0;
	case OPTION_KEY:
		call->dtls.key_file = optarg;
		return 0;
	case OPTION_INSECURE:
		call->dtls.flags |= YODEL_OPEN_INSECURE;
		return 0;
	case OPTION_HELP:
		print_help(command);
		exit(EXIT_SUCCESS);
	default: /* getopt has said what is wrong */
		return error_set(error, -EINVAL, "see 'yodel %s --help'", command->name);
	}
}

static void list_options(const struct command *command, struct option *options)
{
	for (size_t i = 0; i < ARRAY_SIZE(option_rows); i++) {
		const struct option_row *row = &option_rows[i];

		if (row->commands & command->bit)
			*options++ = (struct option){
				.name = row->name,
				.has_arg = row->value ? required_argument : no_argument,
				.val = (int)row->id,
			};
	}
}

static int parse_call(const struct command *command, int argc, char **argv, struct call *call,
		      struct error *error)
{
	struct option options[ARRAY_SIZE(option_rows) + 1] = { 0 };
	int id;

	list_options(command, options);
	optind = 2;
	while ((id = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (take_option(command, call, id, error))
			return -EINVAL;
	}
	if (argc - optind != (command->bit & IN_ROOMS ? 2 : 1))
		return error_set(error, -EINVAL, "usage: yodel %s %s [OPTION]...", command->name,
				 operands_of(command));
	call->url = argv[optind];
	call->room = argv[optind + 1];
	if (call->room && (!call->room[0] || strlen(call->room) > YODEL_ROOM_MAX))
		return error_set(error, -EINVAL, "a room's name is 1 to %d bytes", YODEL_ROOM_MAX);
	return 0;
}

static int run(const struct command *command, int argc, char **argv)
{
	const char *token = getenv("YODEL_TOKEN");
	struct call call = {
		.token = token && token[0] ? token : NULL,
		.wait_ns = (command->bit & IN_ROOMS ? 3 : 1) * NS_PER_S,
		.join.size = sizeof(call.join),
		.publish.size = sizeof(call.publish),
		.interval_ns = 200 * NS_PER_MS,
		.size_bytes = 64,
	};
	struct error error;

	if (parse_call(command, argc, argv, &call, &error)) {
		say("%s", error.text);
		return EXIT_USAGE;
	}
	interrupt_catch();
	return command->run(&call);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_overview(stderr);
		return EXIT_USAGE;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(argv[1], commands[i].name) == 0)
			return run(&commands[i], argc, argv);
	}
	if (strcmp(argv[1], "--help") == 0) {
		print_overview(stdout);
		return EXIT_SUCCESS;
	}
	if (strcmp(argv[1], "--version") == 0) {
		printf("yodel %s\n", yodel_version());
		return EXIT_SUCCESS;
	}
	say("%s is not a command; see 'yodel --help'", argv[1]);
	return EXIT_USAGE;
}
