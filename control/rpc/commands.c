#include "control/rpc/commands.h"

#include <errno.h>

#include "base/writer.h"
#include "control/suggest.h"

const struct command commands[COMMAND_COUNT] = {
	{ .id = COMMAND_STATUS,
	  .name = "status",
	  .help = "Show the mode that serves, the listeners, and what is in use",
	  .example = "--json status" },
	{ .id = COMMAND_MODE,
	  .name = "mode",
	  .parameters = { { .name = "mode",
			    .is_choice = true,
			    .usage = "uring|epoll|xdp|dpdk|confirm",
			    .help = "The mode to serve in; confirm keeps a forced switch" },
			  { .name = "force",
			    .is_flag = true,
			    .usage = "--force",
			    .help = "Take a NIC that has a default route, on trial" } },
	  .help = "Switch modes and wait until the new one serves, keep a forced switch, or show "
		  "the mode",
	  .example = "mode xdp",
	  .is_slow = true },
	{ .id = COMMAND_STATS,
	  .name = "stats",
	  .parameters = { { .name = "workers",
			    .is_flag = true,
			    .usage = "--workers",
			    .help = "Give each worker a column" } },
	  .help = "Show the counters, summed or for each worker",
	  .example = "stats --workers" },
	{ .id = COMMAND_TOP,
	  .name = "top",
	  .parameters = { { .name = "interval",
			    .is_option = true,
			    .usage = "--interval TIME",
			    .help = "The time between samples; 1s if left out" },
			  { .name = "count",
			    .is_option = true,
			    .usage = "--count N",
			    .help = "Print a line for each of N intervals, and end" },
			  { .name = "latency",
			    .is_option = true,
			    .usage = "--latency KIND",
			    .help = "What is timed: reply, delivery or turn; reply if left out" } },
	  .help = "Watch rates, latency, the workers, the busiest rooms and drops",
	  .example = "top --interval 5s --count 12" },
	{ .id = COMMAND_ROOMS,
	  .name = "rooms",
	  .parameters = { { .name = "cursor", .is_hidden = true } },
	  .help = "List the rooms, with their members and history",
	  .example = "rooms" },
	{ .id = COMMAND_ROOM,
	  .name = "room",
	  .parameters = { { .name = "name",
			    .is_required = true,
			    .is_room = true,
			    .usage = "NAME",
			    .help = "The room, as 'rooms' spells it" } },
	  .help = "Show a room's position, history, policy and first members",
	  .example = "room lobby" },
	{ .id = COMMAND_SESSIONS,
	  .name = "sessions",
	  .parameters = { { .name = "room",
			    .is_option = true,
			    .is_room = true,
			    .usage = "--room ROOM",
			    .help = "Only the members of this room" },
			  { .name = "cursor", .is_hidden = true } },
	  .help = "List the connections and datagram sessions",
	  .example = "sessions --room lobby" },
	{ .id = COMMAND_KICK,
	  .name = "kick",
	  .parameters = { { .name = "id",
			    .is_required = true,
			    .usage = "ID",
			    .help = "The session's id, from 'sessions'" } },
	  .help = "Close a session, and tell its client why",
	  .example = "kick 42" },
	{ .id = COMMAND_PUBLISH,
	  .name = "publish",
	  .parameters = { { .name = "room",
			    .is_required = true,
			    .is_room = true,
			    .usage = "ROOM",
			    .help = "The room, as 'rooms' spells it" },
			  { .name = "text",
			    .is_required = true,
			    .usage = "TEXT",
			    .help = "The message; after -- if it starts with -" },
			  { .name = "escaped",
			    .is_flag = true,
			    .usage = "--escaped",
			    .help = "Undo escapes in TEXT, as in ROOM" } },
	  .help = "Send a message to a room, and print its position",
	  .example = "publish lobby 'Back at noon'" },
	{ .id = COMMAND_FILTER,
	  .name = "filter",
	  .parameters = { { .name = "action",
			    .is_choice = true,
			    .usage = "deny|allow|remove|rate|list",
			    .help = "What to do; list if left out" },
			  { .name = "values",
			    .is_list = true,
			    .usage = "PREFIX...|-|RATE",
			    .help = "Prefixes, - to read them, or packets a second" } },
	  .help = "Change the filter's rules or its rate, or list the rules with their hits",
	  .example = "filter deny 192.0.2.0/24 2001:db8::/32" },
	{ .id = COMMAND_BAN,
	  .name = "ban",
	  .parameters = { { .name = "name", .usage = "NAME", .help = "A member's name" },
			  { .name = "for",
			    .is_option = true,
			    .usage = "--for TIME",
			    .help = "How long, such as 10m; for ever if left out" } },
	  .help = "End a name's sessions and refuse it from now on, or list the bans",
	  .example = "ban mallory --for 24h" },
	{ .id = COMMAND_UNBAN,
	  .name = "unban",
	  .parameters = { { .name = "name",
			    .is_required = true,
			    .usage = "NAME",
			    .help = "A name that is banned" } },
	  .help = "Lift a ban",
	  .example = "unban mallory" },
	{ .id = COMMAND_RELOAD,
	  .name = "reload",
	  .help = "Read the configuration again, apply its live keys, and name those that need a "
		  "restart",
	  .example = "reload" },
	{ .id = COMMAND_CONFIG,
	  .name = "config",
	  .help = "Print the configuration in force as INI, with secrets hidden",
	  .example = "config > yodel.conf" },
	{ .id = COMMAND_DRAIN,
	  .name = "drain",
	  .parameters = { { .name = "over",
			    .is_option = true,
			    .usage = "--over TIME",
			    .help = "How long it takes; server.drain_time if left out" },
			  { .name = "cancel",
			    .is_flag = true,
			    .usage = "--cancel",
			    .help = "Return to full service" } },
	  .help = "Refuse new clients, fail /healthz, and close the sessions gradually",
	  .example = "drain --over 2m" },
	{ .id = COMMAND_LOG,
	  .name = "log",
	  .parameters = { { .name = "level",
			    .is_choice = true,
			    .usage = "error|warning|info|debug",
			    .help = "The least important events to log" } },
	  .help = "Change the log's level until the next reload, or show the log's state",
	  .example = "log debug" },
	{ .id = COMMAND_TRACE,
	  .name = "trace",
	  .parameters = { { .name = "for",
			    .is_option = true,
			    .usage = "--for TIME",
			    .help = "How long to watch; 10s if left out, and Ctrl-C ends it "
				    "sooner" } },
	  .help = "Show tail latency against queue depth, and name its cause; needs root",
	  .example = "trace --for 30s" },
	{ .id = COMMAND_UPGRADE,
	  .name = "upgrade",
	  .parameters = { { .name = "timeout",
			    .is_option = true,
			    .usage = "--timeout TIME",
			    .help = "How long the new yodeld may take over a step; 30s if left "
				    "out" } },
	  .help = "Hand over to the yodeld that is now installed, and wait until it serves",
	  .example = "upgrade",
	  .is_slow = true },
	{ .id = COMMAND_DOCTOR,
	  .name = "doctor",
	  .parameters = { { .name = "interface",
			    .usage = "INTERFACE",
			    .help = "The NIC to look at, by name or PCI address" } },
	  .help = "Say which modes this host can run, and what to fix; needs no daemon",
	  .example = "doctor eth0",
	  .is_local = true },
	{ .id = COMMAND_NIC,
	  .name = "nic",
	  .parameters = { { .name = "action",
			    .is_choice = true,
			    .usage = "list|release",
			    .help = "What to do; list if left out" } },
	  .help = "List the PCI network devices, or give back what a dead yodeld took; needs no "
		  "daemon",
	  .example = "nic list",
	  .is_local = true },
	{ .id = COMMAND_TOKEN,
	  .name = "token",
	  .parameters = { { .name = "action",
			    .is_required = true,
			    .is_choice = true,
			    .usage = "issue",
			    .help = "Make a token" },
			  { .name = "name",
			    .is_required = true,
			    .usage = "NAME",
			    .help = "The member's name" },
			  { .name = "key-file",
			    .is_option = true,
			    .is_required = true,
			    .usage = "--key-file FILE",
			    .help = "The secret or private key to sign with" },
			  { .name = "join",
			    .is_option = true,
			    .is_list = true,
			    .usage = "--join GLOB",
			    .help = "Rooms that it may join" },
			  { .name = "publish",
			    .is_option = true,
			    .is_list = true,
			    .usage = "--publish GLOB",
			    .help = "Rooms that it may publish to" },
			  { .name = "for",
			    .is_option = true,
			    .usage = "--for TIME",
			    .help = "How long it is good; for ever if left out" } },
	  .help = "Sign a token with a file's first secret, or its private key; needs no daemon",
	  .example = "token issue ada --key-file /etc/yodel/keys --join 'team.*' --for 24h",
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
		if (parameter->is_hidden)
			continue;
		writer_text(&out, parameter->is_required ? " " : " [");
		writer_text(&out, parameter->usage);
		writer_text(&out, parameter->is_required ? "" : "]");
		writer_text(&out, parameter->is_option && parameter->is_list ? "..." : "");
	}
	return usage;
}
