#include "proto/resp/handlers.h"
#include "proto/resp/reply.h"
#include "proto/resp/resp.h"

#define FULL_NAME_MAX 64

static uint32_t count_rows(const struct command *table)
{
	uint32_t count = 0;

	while (table && table[count].name)
		count++;
	return count;
}

void resp_help(struct call *call)
{
	const char *parent = call->command->parent;
	const struct command *rows =
		command_named(resp_commands, bytes_of_text(parent))->subcommands;
	struct writer out = reply_start(call->session);

	encode_array(&out, 2 * (uint64_t)count_rows(rows));
	for (const struct command *row = rows; row->name; row++) {
		writer_u8(&out, '+');
		command_write_in_capitals(&out, row->name);
		writer_text(&out, *row->usage ? " " : "");
		writer_text(&out, row->usage);
		writer_text(&out, "\r\n+    ");
		writer_text(&out, row->summary);
		writer_text(&out, "\r\n");
	}
	reply_send(call->session, &out);
}

void resp_command_count(struct call *call)
{
	reply_integer(call->session, count_rows(resp_commands));
}

static void encode_name(struct writer *out, const struct command *command)
{
	uint8_t buffer[FULL_NAME_MAX];
	struct writer name = writer_over(buffer, sizeof(buffer));

	command_write_name(&name, command);
	encode_bulk(out, writer_bytes(&name));
}

/* All but the last element, which lists its subcommands. */
static void encode_shape(struct writer *out, enum resp_version version,
			 const struct command *command)
{
	encode_array(out, 10);
	encode_name(out, command);
	encode_integer(out, command->arity);
	encode_set(out, version, 0); /* flags */
	encode_integer(out, command->last_key != 0); /* the first key */
	encode_integer(out, command->last_key);
	encode_integer(out, command->last_key != 0); /* the step between keys */
	encode_set(out, version, 0); /* access categories */
	encode_set(out, version, 0); /* tips */
	encode_set(out, version, 0); /* key specifications */
}

static void encode_info(struct writer *out, enum resp_version version,
			const struct command *command)
{
	uint32_t subcommands = count_rows(command->subcommands);

	encode_shape(out, version, command);
	encode_array(out, subcommands);
	for (uint32_t i = 0; i < subcommands; i++) {
		encode_shape(out, version, &command->subcommands[i]);
		encode_array(out, 0);
	}
}

static uint32_t list_info(struct session *session, const void *context, struct writer *out)
{
	const struct words *asked = context;

	for (struct words names = *asked; names.count;) {
		const struct command *command = command_named(resp_commands, words_take(&names));

		if (command)
			encode_info(out, resp_version(session), command);
		else
			encode_null(out, resp_version(session));
	}
	if (asked->count)
		return asked->count;
	for (const struct command *command = resp_commands; command->name; command++)
		encode_info(out, resp_version(session), command);
	return count_rows(resp_commands);
}

void resp_command_info(struct call *call)
{
	reply_list(call->session, list_info, &call->arguments);
}

/* redis-cli shows the usage as its hint, and needs a group to sort its help by. */
static void encode_docs(struct writer *out, enum resp_version version,
			const struct command *command)
{
	encode_name(out, command);
	encode_map(out, version, *command->usage ? 3 : 2);
	encode_text(out, "summary");
	encode_text(out, command->summary);
	encode_text(out, "group");
	encode_text(out, "yodel");
	if (!*command->usage)
		return;
	encode_text(out, "arguments");
	encode_array(out, 1);
	encode_map(out, version, 2);
	encode_text(out, "name");
	encode_text(out, command->usage);
	encode_text(out, "type");
	encode_text(out, "string");
}

static bool is_asked_for(struct words names, const struct command *command)
{
	if (names.count == 0)
		return true;
	while (names.count)
		if (word_is(words_take(&names), command->name))
			return true;
	return false;
}

void resp_command_docs(struct call *call)
{
	enum resp_version version = resp_version(call->session);
	struct writer out = reply_start(call->session);
	const struct command *command;
	uint32_t count = 0;

	for (command = resp_commands; command->name; command++)
		count += is_asked_for(call->arguments, command);
	encode_map(&out, version, count);
	for (command = resp_commands; command->name; command++)
		if (is_asked_for(call->arguments, command))
			encode_docs(&out, version, command);
	reply_send(call->session, &out);
}
