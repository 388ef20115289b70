#include "proto/resp/handlers.h"

/* clang-format off */
#define HELP(command) \
	{ "help", 2, resp_help, "", .summary = "List the subcommands", .parent = (command) }
#define END { .name = NULL }

static const struct command pubsub_subcommands[] = {
	{ "channels", -2, resp_pubsub_channels, "[pattern]",
	  .summary = "List the rooms that have members",
	  .parent = "pubsub" },
	{ "numsub", -2, resp_pubsub_numsub, "[channel ...]",
	  .summary = "Count the members of rooms",
	  .parent = "pubsub" },
	{ "numpat", 2, resp_pubsub_numpat, "", .summary = "Count the patterns that have members",
	  .parent = "pubsub" },
	{ "shardchannels", -2, resp_pubsub_channels, "[pattern]",
	  .summary = "List the shard channels that have members", .parent = "pubsub",
	  .space = SPACE_CHANNELS },
	{ "shardnumsub", -2, resp_pubsub_numsub, "[channel ...]",
	  .summary = "Count the members of shard channels", .parent = "pubsub",
	  .space = SPACE_CHANNELS },
	HELP("pubsub"),
	END,
};

static const struct command client_subcommands[] = {
	{ "id", 2, resp_client_id, "", .summary = "Get the connection's id", .parent = "client" },
	{ "getname", 2, resp_client_getname, "", .summary = "Get the connection's name",
	  .parent = "client" },
	{ "setname", 3, resp_client_setname, "name",
	  .summary = "Set the name that other members see",
	  .parent = "client" },
	HELP("client"),
	END,
};

static const struct command command_subcommands[] = {
	{ "count", 2, resp_command_count, "", .summary = "Count the commands",
	  .parent = "command" },
	{ "info", -2, resp_command_info, "[command ...]",
	  .summary = "Get the arity and keys of commands",
	  .parent = "command", .takes_few = true },
	{ "docs", -2, resp_command_docs, "[command ...]",
	  .summary = "Get the summaries of commands",
	  .parent = "command", .takes_few = true },
	HELP("command"),
	END,
};

static const struct command config_subcommands[] = {
	{ "get", -3, resp_config_get, "pattern [pattern ...]",
	  .summary = "Get the settings that clients ask about", .parent = "config",
	  .takes_few = true },
	HELP("config"),
	END,
};

/* Searched from the top, so the busiest come first. */
const struct command resp_commands[] = {
	{ "publish", 3, resp_publish, "channel message", .summary = "Publish to a room" },
	{ "get", 2, resp_get, "room", .summary = "Get a room's last value", .last_key = 1 },
	{ "set", -3, resp_set, "room value [EX seconds | PX milliseconds]",
	  .summary = "Publish to a room, and keep that as its last value", .last_key = 1 },
	{ "spublish", 3, resp_publish, "channel message", .summary = "Publish to a shard channel",
	  .space = SPACE_CHANNELS, .last_key = 1 },
	{ "ping", -1, resp_ping, "[message]", .summary = "Test the connection",
	  .suits_subscribers = true },
	{ "del", -2, resp_del, "room [room ...]", .summary = "Forget last values", .last_key = -1 },

	{ "subscribe", -2, resp_subscribe, "channel [channel ...]", .summary = "Join rooms",
	  .suits_subscribers = true },
	{ "unsubscribe", -1, resp_unsubscribe, "[channel ...]", .summary = "Leave rooms",
	  .suits_subscribers = true },
	{ "psubscribe", -2, resp_subscribe, "pattern [pattern ...]", .summary = "Join patterns",
	  .space = SPACE_PATTERNS, .suits_subscribers = true },
	{ "punsubscribe", -1, resp_unsubscribe, "[pattern ...]", .summary = "Leave patterns",
	  .space = SPACE_PATTERNS, .suits_subscribers = true },
	{ "ssubscribe", -2, resp_subscribe, "channel [channel ...]",
	  .summary = "Join shard channels",
	  .space = SPACE_CHANNELS, .suits_subscribers = true, .last_key = -1 },
	{ "sunsubscribe", -1, resp_unsubscribe, "[channel ...]", .summary = "Leave shard channels",
	  .space = SPACE_CHANNELS, .suits_subscribers = true, .last_key = -1 },
	{ "pubsub", -2, NULL, "", .summary = "Look at rooms and patterns",
	  .subcommands = pubsub_subcommands },

	{ "echo", 2, resp_echo, "message", .summary = "Get the message back" },
	{ "hello", -1, resp_hello, "[version [AUTH user password] [SETNAME name]]",
	  .summary = "Choose the protocol's version" },
	{ "auth", -2, resp_auth, "[user] password", .summary = "Authenticate" },
	{ "reset", 1, resp_reset, "", .summary = "Make the connection as new",
	  .suits_subscribers = true },
	{ "quit", -1, resp_quit, "", .summary = "Close the connection", .suits_subscribers = true },
	{ "select", 2, resp_select, "0", .summary = "Choose the only database" },
	{ "client", -2, NULL, "", .summary = "Name the connection",
	  .subcommands = client_subcommands },

	{ "info", -1, resp_info, "[section ...]", .summary = "Describe the server",
	  .takes_few = true },
	{ "config", -2, NULL, "", .summary = "Look at settings",
	  .subcommands = config_subcommands },
	{ "command", -1, resp_command_info, "", .summary = "Describe the commands",
	  .subcommands = command_subcommands },
	END,
};
/* clang-format on */
