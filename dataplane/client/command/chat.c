/* yodel chat */
#include <stdio.h>

#include "base/escape.h"
#include "client/command/feed.h"

static void show(struct bytes text, const char *suffix)
{
	uint8_t escaped[YODEL_DATAGRAM_MAX * ESCAPE_GROWTH];
	struct writer out = writer_over(escaped, sizeof(escaped));

	escape_text(&out, text);
	fwrite(escaped, 1, writer_bytes(&out).len, stdout);
	fputs(suffix, stdout);
}

static void show_notice(const struct yodel_event *event, const char *ending)
{
	fputs("* ", stdout);
	show(bytes_of_text(event->name), ending);
}

static void handle(struct talk *talk, const struct yodel_event *event)
{
	switch (event->type) {
	case YODEL_CONNECTED:
		show_notice(event, " is your name\n");
		break;
	case YODEL_MESSAGE:
		show(bytes_of_text(event->name), ": ");
		show(bytes_of(event->data, event->len), "\n");
		break;
	case YODEL_MEMBER_JOINED:
		show_notice(event, " joined\n");
		break;
	case YODEL_MEMBER_LEFT:
		show_notice(event, " left\n");
		break;
	case YODEL_MEMBER:
		show_notice(event, " is here\n");
		break;
	default:
		feed_handle(talk, event);
	}
}

static bool take_command(struct feed *feed, struct bytes line)
{
	struct talk *talk = &feed->talk;

	if (line.len && line.data[0] != '/')
		return false;
	if (bytes_equal(line, bytes_of_text("/quit")))
		feed->is_stopped = true;
	else if (line.len && !bytes_equal(line, bytes_of_text("/who")))
		say("the commands are /who and /quit; to send a line like that, put a space first");
	else if (line.len && yodel_who(talk->yodel, talk->call->room, feed->lines.taken + 1))
		say("too much is waiting to be sent; try /who again");
	return true;
}

int chat_run(const struct call *call)
{
	struct feed feed = { .talk = { .call = call, .handle = handle, .never_gives_up = true },
			     .intercept = take_command };
	int status = talk_open(&feed.talk);

	if (status)
		return status;
	setlinebuf(stdout);
	talk_join(&feed.talk, YODEL_JOIN_SKIP_OWN | YODEL_JOIN_PRESENCE);
	return feed_run(&feed);
}
