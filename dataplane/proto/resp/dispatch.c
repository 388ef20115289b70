#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "core/shard.h"
#include "proto/resp/commands.h"
#include "proto/resp/handlers.h"
#include "proto/resp/reply.h"
#include "proto/resp/resp.h"

/* More than Redis has commands or settings. */
#define FEW_ARGUMENTS 1024
/* A command runs to its end, and takes a room's lock for each name. This many fill a turn. */
#define MANY_ARGUMENTS 16384
/* The bytes that a connection may bring in a turn are bound enough for commands this short. */
#define FREE_ARGUMENTS 8

const struct command *command_named(const struct command *table, struct bytes name)
{
	for (; table->name; table++)
		if (word_is(name, table->name))
			return table;
	return NULL;
}

void command_write_name(struct writer *out, const struct command *command)
{
	if (command->parent) {
		writer_text(out, command->parent);
		writer_u8(out, '|');
	}
	writer_text(out, command->name);
}

void command_write_in_capitals(struct writer *out, const char *name)
{
	for (; *name; name++)
		writer_u8(out, (uint8_t)toupper((uint8_t)*name));
}

static void refuse_by_name(const struct call *call, const char *before, const char *after)
{
	struct writer out = reply_start_error(call->session, before);

	command_write_name(&out, call->command);
	writer_text(&out, after);
	reply_send_error(call->session, &out);
}

static void refuse_arity(const struct call *call)
{
	refuse_by_name(call, "ERR wrong number of arguments for '", "' command");
}

static void refuse_subcommand(const struct call *call, const char *error, const char *parent)
{
	struct writer out = reply_start_error(call->session, error);

	reply_quote(&out, call->name, REPLY_QUOTED_MAX);
	writer_text(&out, ". Try ");
	command_write_in_capitals(&out, parent);
	writer_text(&out, " HELP.");
	reply_send_error(call->session, &out);
}

void command_refuse_arguments(const struct call *call)
{
	if (call->command->parent)
		refuse_subcommand(call, "ERR unknown subcommand or wrong number of arguments for ",
				  call->command->parent);
	else
		refuse_arity(call);
}

static void refuse_unknown(struct call *call)
{
	struct writer out = reply_start_error(call->session, "ERR unknown command ");
	size_t end;

	reply_quote(&out, call->name, REPLY_QUOTED_MAX);
	writer_text(&out, ", with args beginning with: ");
	for (end = out.len + REPLY_QUOTED_MAX; call->arguments.count && out.len < end;) {
		reply_quote(&out, words_take(&call->arguments), end - out.len);
		writer_u8(&out, ' ');
	}
	reply_send_error(call->session, &out);
}

/* Any web page can make a browser post to a local port, and the body would run as commands. */
static bool looks_like_http(struct bytes name)
{
	return word_is(name, "post") || word_is(name, "host:");
}

/* Finds the command and any subcommand, or answers that there is none. */
static bool resolve(struct call *call)
{
	const struct command *command = command_named(resp_commands, call->name);

	call->command = command;
	if (!command && looks_like_http(call->name)) {
		session_close(call->session, CLOSE_PROTOCOL);
	} else if (!command) {
		refuse_unknown(call);
	} else if (command->subcommands && call->arguments.count) {
		call->name = words_take(&call->arguments);
		call->command = command_named(command->subcommands, call->name);
		if (!call->command)
			refuse_subcommand(call, "ERR unknown subcommand ", command->name);
	}
	return call->command != NULL;
}

static bool arity_allows(int arity, uint32_t words)
{
	return arity < 0 ? words >= (uint32_t)-arity : words == (uint32_t)arity;
}

/* Redis has no AUTH for a subscriber, whose token would then be bound to run out. */
static bool suits_subscribers(const struct call *call)
{
	return call->command->suits_subscribers ||
	       (call->command->run == resp_auth && shard_takes_tokens(call->session->shard));
}

/* A client that reconnects renews all its subscriptions with one command. */
static uint64_t arguments_max(const struct call *call)
{
	if (call->command->takes_few)
		return FEW_ARGUMENTS;
	return MAX(MANY_ARGUMENTS, call->session->shard->settings->session_rooms);
}

static void refuse_too_many(const struct call *call)
{
	char limit[sizeof("' takes at most 18446744073709551615 arguments")];

	snprintf(limit, sizeof(limit), "' takes at most %" PRIu64 " arguments",
		 arguments_max(call));
	refuse_by_name(call, "ERR '", limit);
}

/* Any command of a subscriber has caught up already. */
static bool must_wait(const struct call *call)
{
	return call->command->space == SPACE_PATTERNS && !call->session->member_count &&
	       !shard_can_catch_up(call->session);
}

/* Whether a receipt will be its only answer, so that it need not wait for earlier ones. */
static bool is_sound_publish(struct call call)
{
	call.command = command_named(resp_commands, call.name);
	if (!call.command || !arity_allows(call.command->arity, call.arguments.count + 1) ||
	    resp_is_in_subscribed_mode(call.session) || call.arguments.count > arguments_max(&call))
		return false;
	return call.command->run == resp_publish ||
	       (call.command->run == resp_set && resp_set_is_sound(call.arguments));
}

bool command_run(struct session *session, struct words words)
{
	struct call call = { .session = session, .arguments = words };

	if (words.count == 0)
		return true;
	call.name = words_take(&call.arguments);
	if (shard_has_uplink(session->shard) && !is_sound_publish(call) &&
	    !dossier_await_receipts(session))
		return false;
	if (!resolve(&call))
		shard_count(session->shard, resp_unknown_commands, 1);
	else if (!arity_allows(call.command->arity, words.count))
		refuse_arity(&call);
	else if (resp_is_in_subscribed_mode(session) && !suits_subscribers(&call))
		refuse_by_name(&call, "ERR Can't execute '",
			       "': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET "
			       "are allowed in this context");
	else if (call.arguments.count > arguments_max(&call))
		refuse_too_many(&call);
	else if (must_wait(&call))
		return false;
	else
		call.command->run(&call);
	if (dossier_defers_request(session))
		return false;
	shard_count(session->shard, resp_commands, 1);
	if (words.count > FREE_ARGUMENTS)
		shard_spend(session, words.count);
	return true;
}
