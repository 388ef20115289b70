#include "proto/line/commands.h"

#include <strings.h>

#include "base/escape.h"
#include "core/access.h"
#include "core/member.h"
#include "core/query.h"
#include "core/shard.h"
#include "proto/line/say.h"

#define LISTED_MAX 100
#define HISTORY_DEFAULT 10
#define QUOTED_MAX 32

struct command {
	const char *name, *argument, *help;
	void (*run)(struct session *session, struct bytes argument);
	bool catches_up; /* its answer follows all earlier messages */
};

static void run_help(struct session *session, struct bytes argument);

static void complain(struct session *session, const char *text)
{
	struct reply reply;

	say_error(&reply, text);
	say_end(session, &reply);
}

static void confirm(struct session *session, const char *text, struct bytes subject)
{
	struct reply reply;

	escape_text(say_notice(&reply, text), subject);
	say_end(session, &reply);
}

/* Keeps a room that was named; else gives the one joined last, or complains that there is none. */
static bool pick_room(struct session *session, struct bytes *room)
{
	const struct member *last = list_last(&session->members, struct member, in_session);

	if (room->len)
		return true;
	if (last)
		*room = member_room(last);
	else if (access_is_admitted(session))
		complain(session, "you are in no room; /join ROOM first");
	else
		say_refusal(session, refuse(session->shard, REFUSAL_DENIED));
	return last != NULL;
}

static void confirm_name(struct session *session, enum refusal refusal, const char *text)
{
	uint8_t spare[MEMBER_NAME_MAX];

	if (refusal)
		say_refusal(session, refusal);
	else
		confirm(session, text, session_name(session, spare));
}

static void run_nick(struct session *session, struct bytes name)
{
	confirm_name(session, session_rename(session, name), "you are now ");
}

static void run_join(struct session *session, struct bytes room)
{
	struct member *member = member_find(session, room, SPACE_ROOMS);
	struct join_request request = {
		.room = room,
		.skips_own = true,
		.delivery = DELIVERY_ALL,
		.presence = PRESENCE_SMALL_ROOM,
	};

	if (member) {
		list_move_to_end(&session->members, &member->in_session);
		confirm(session, "now talking in ", room);
	} else {
		say_refusal(session, member_join(session, &request));
	}
}

static void run_leave(struct session *session, struct bytes room)
{
	enum refusal refusal;
	struct reply reply;

	if (!pick_room(session, &room))
		return;
	/* Written first, since the name may be the member's own copy, which leaving frees. */
	escape_text(say_notice(&reply, "left "), room);
	refusal = member_leave(session, room, SPACE_ROOMS);
	if (refusal)
		say_refusal(session, refusal);
	else
		say_end(session, &reply);
}

/* Names gathered under a room's lock, to be sent as one line after it. */
struct listing {
	struct writer out;
	uint32_t count;
	uint8_t buffer[LISTED_MAX * (ROOM_NAME_MAX * ESCAPE_GROWTH + 32) + 2048];
};

static void start_listing(struct listing *listing, const char *title, struct bytes subject)
{
	listing->out = writer_over(listing->buffer, sizeof(listing->buffer));
	listing->count = 0;
	writer_text(&listing->out, title);
	escape_text(&listing->out, subject);
	writer_u8(&listing->out, ':');
}

static void list_name(void *context, struct bytes name, uint32_t members UNUSED)
{
	struct listing *listing = context;

	writer_text(&listing->out, listing->count++ ? ", " : " ");
	escape_text(&listing->out, name);
}

/* Is shown one room more than it lists, to know whether the list is whole. */
static void list_room(void *context, struct bytes name, uint32_t members)
{
	struct listing *listing = context;

	if (listing->count == LISTED_MAX) {
		writer_text(&listing->out, " and more");
		return;
	}
	list_name(listing, name, members);
	writer_text(&listing->out, " (");
	writer_decimal(&listing->out, members);
	writer_u8(&listing->out, ')');
}

static void end_listing(struct session *session, struct listing *listing, enum refusal refusal)
{
	writer_text(&listing->out, listing->count ? "" : " none");
	say_line_end(session, &listing->out);
	if (refusal)
		say_refusal(session, refusal);
	else
		session_write(session, writer_bytes(&listing->out));
}

static void run_who(struct session *session, struct bytes room)
{
	struct listing listing;
	enum refusal refusal;
	uint32_t total = 0;

	if (!pick_room(session, &room))
		return;
	start_listing(&listing, "* members of ", room);
	refusal = query_members(session, room, LISTED_MAX, list_name, &listing, &total);
	if (total > listing.count) {
		writer_text(&listing.out, " and ");
		writer_decimal(&listing.out, total - listing.count);
		writer_text(&listing.out, " more");
	}
	end_listing(session, &listing, refusal);
}

static void run_rooms(struct session *session, struct bytes argument UNUSED)
{
	struct listing listing;

	start_listing(&listing, "* rooms", bytes_of(NULL, 0));
	end_listing(session, &listing, query_rooms(session, LISTED_MAX + 1, list_room, &listing));
}

/* Saturates, since any number beyond the history means all of it. */
static bool parse_count(struct bytes digits, uint64_t *count)
{
	*count = 0;
	for (size_t i = 0; i < digits.len; i++) {
		if (digits.data[i] < '0' || digits.data[i] > '9')
			return false;
		*count = MIN(*count * 10 + (uint64_t)(digits.data[i] - '0'), UINT32_MAX);
	}
	return true;
}

static void run_history(struct session *session, struct bytes argument)
{
	uint64_t count = HISTORY_DEFAULT, queued;
	struct bytes room = { 0 };
	enum refusal refusal;
	struct reply reply;

	if (argument.len && !parse_count(argument, &count)) {
		complain(session, "/history takes a number of messages, such as /history 20");
		return;
	}
	if (!pick_room(session, &room))
		return;
	/* Or a message could come as history first, and then again as if it were new. */
	shard_catch_up(session->shard);
	refusal = query_history(session, room, count, &queued);
	if (refusal) {
		say_refusal(session, refusal);
		return;
	}
	say_count(say_notice(&reply, "end of history: "), queued, "message");
	say_end(session, &reply);
}

static void run_auth(struct session *session, struct bytes token)
{
	confirm_name(session, access_authenticate(session, token), "authenticated as ");
}

static void run_quit(struct session *session, struct bytes argument UNUSED)
{
	if (session->member_count)
		shard_catch_up(session->shard);
	confirm(session, "bye", bytes_of(NULL, 0));
	session_close(session, CLOSE_REQUESTED);
}

static const struct command commands[] = {
	{ "/nick", " NAME", "pick your name", .run = run_nick },
	{ "/join", " ROOM", "join a room, and talk there", .run = run_join },
	{ "/leave", " [ROOM]", "leave a room", .run = run_leave, .catches_up = true },
	{ "/who", " [ROOM]", "list a room's members", .run = run_who },
	{ "/rooms", "", "list the rooms that have members", .run = run_rooms },
	{ "/history", " [N]", "show the room's last N messages", .run = run_history,
	  .catches_up = true },
	{ "/auth", " TOKEN", "prove who you are", .run = run_auth, .catches_up = true },
	{ "/help", "", "show this list", .run = run_help },
	{ "/quit", "", "hang up", .run = run_quit, .catches_up = true },
};

static void run_help(struct session *session, struct bytes argument UNUSED)
{
	const size_t help_column = 18;
	struct reply reply;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		struct writer *out = say_notice(&reply, commands[i].name);

		writer_text(out, commands[i].argument);
		while (out->len < help_column)
			writer_u8(out, ' ');
		writer_text(out, commands[i].help);
		say_end(session, &reply);
	}
	say_notice(&reply, "any other line goes to the room you joined last; // starts one with /");
	say_end(session, &reply);
}

static bool is_blank(uint8_t byte)
{
	return byte == ' ' || byte == '\t';
}

static struct bytes trim(struct bytes text)
{
	while (text.len && is_blank(text.data[0]))
		text = bytes_after(text, 1);
	while (text.len && is_blank(text.data[text.len - 1]))
		text.len--;
	return text;
}

static const struct command *find_command(struct bytes word)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (strlen(commands[i].name) == word.len &&
		    strncasecmp(commands[i].name, (const char *)word.data, word.len) == 0)
			return &commands[i];
	return NULL;
}

static bool run_command(struct session *session, struct bytes line)
{
	struct bytes word = bytes_of(line.data, 0);
	const struct command *command;
	struct reply reply;

	if (!dossier_await_receipts(session))
		return false;
	while (word.len < line.len && !is_blank(line.data[word.len]))
		word.len++;
	command = find_command(word);
	if (command) {
		if (command->catches_up && session->member_count && !shard_can_catch_up(session))
			return false;
		command->run(session, trim(bytes_after(line, word.len)));
		return !dossier_defers_request(session);
	}
	word.len = MIN(word.len, QUOTED_MAX);
	escape_text(say_error(&reply, "unknown command "), word);
	writer_text(&reply.out, "; /help lists them, and // starts a message with /");
	say_end(session, &reply);
	return true;
}

static void talk(struct session *session, struct bytes text)
{
	struct publication publication = { .message = text };

	if (pick_room(session, &publication.room))
		publish(session, &publication);
}

bool line_run(struct session *session, struct bytes line)
{
	if (line.len == 0 || line.data[0] != '/')
		talk(session, line);
	else if (line.len > 1 && line.data[1] == '/')
		talk(session, bytes_after(line, 1));
	else
		return run_command(session, line);
	return true;
}
