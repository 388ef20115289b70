#include "control/rpc/commands.h"

#include <errno.h>

#include "base/writer.h"
#include "control/suggest.h"

const struct command commands[COMMAND_COUNT] = {
	{ .id = COMMAND_STATUS,
	  .name = "status",
	  .help = "Show the mode that serves, the listeners, and what is in use" },
	{ .id = COMMAND_MODE,
	  .name = "mode",
	  .parameters = { { .name = "mode", .usage = "uring|epoll|xdp|dpdk|confirm" },
			  { .name = "force", .is_flag = true, .usage = "--force" } },
	  .help = "Switch modes and wait until the new one serves, keep a forced switch, or show "
		  "the "
		  "mode" },
	{ .id = COMMAND_STATS,
	  .name = "stats",
	  .parameters = { { .name = "workers", .is_flag = true, .usage = "--workers" } },
	  .help = "Show the counters, summed or for each worker" },
	{ .id = COMMAND_FILTER,
	  .name = "filter",
	  .parameters = { { .name = "action", .usage = "deny|allow|remove|rate|list" },
			  { .name = "values", .is_list = true, .usage = "PREFIX...|-|RATE" } },
	  .help = "Change the filter's rules or its rate, or list the rules with their hits" },
	{ .id = COMMAND_BAN,
	  .name = "ban",
	  .parameters = { { .name = "name", .usage = "NAME" },
			  { .name = "for", .is_option = true, .usage = "--for TIME" } },
	  .help = "End a name's sessions and refuse it from now on, or list the bans" },
	{ .id = COMMAND_UNBAN,
	  .name = "unban",
	  .parameters = { { .name = "name", .usage = "NAME" } },
	  .help = "Lift a ban" },
	{ .id = COMMAND_RELOAD,
	  .name = "reload",
	  .help = "Read the configuration again, apply its live keys, and name those that need a "
		  "restart" },
	{ .id = COMMAND_DOCTOR,
	  .name = "doctor",
	  .parameters = { { .name = "interface", .usage = "INTERFACE" } },
	  .help = "Say which modes this host can run, and what to fix; needs no daemon",
	  .is_local = true },
	{ .id = COMMAND_NIC,
	  .name = "nic",
	  .parameters = { { .name = "action", .usage = "list|release" } },
	  .help = "List the PCI network devices, or give back what a dead yodeld took; needs no "
		  "daemon",
	  .is_local = true },
	{ .id = COMMAND_TOKEN,
	  .name = "token",
	  .parameters = { { .name = "action", .usage = "issue" },
			  { .name = "name", .usage = "NAME" },
			  { .name = "key-file", .is_option = true, .usage = "--key-file FILE" },
			  { .name = "join",
			    .is_option = true,
			    .is_list = true,
			    .usage = "--join GLOB" },
			  { .name = "publish",
			    .is_option = true,
			    .is_list = true,
			    .usage = "--publish GLOB" },
			  { .name = "for", .is_option = true, .usage = "--for TIME" } },
	  .help = "Sign a token with a file's first secret, or its private key; needs no daemon",
	  .is_local = true },
};

int command_find(const char *name, const struct command **command, struct error *error)
{
	struct suggestion suggestion = suggestion_for(name);

	for (*command = commands; *command < commands + COMMAND_COUNT; ++*command) {
		if (strcmp((*command)->name, name) == 0)
			return 0;
		suggestion_offer(&suggestion, (*command)->name, (*command)->name);
	}
	return error_set(
		error, -ENOENT,
		"unknown command '%.60s'; the nearest is '%s', and 'yodelctl --help' lists all",
		name, suggestion.nearest);
}

const struct parameter *command_parameter(const struct command *command, const char *name)
{
	for (const struct parameter *parameter = command->parameters; parameter->name; parameter++)
		if (strcmp(parameter->name, name) == 0)
			return parameter;
	return NULL;
}

struct command_usage command_usage(const struct command *command)
{
	struct command_usage usage = { "" };
	struct writer out = writer_over(usage.text, sizeof(usage.text) - 1);

	writer_text(&out, command->name);
	for (const struct parameter *parameter = command->parameters; parameter->name;
	     parameter++) {
		writer_text(&out, " [");
		writer_text(&out, parameter->usage);
		writer_text(&out, "]");
	}
	return usage;
}
