#include "client/command/talk.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "client/command/interrupt.h"

static void note_connected(struct talk *talk, const struct yodel_event *event)
{
	if (talk->was_connected)
		say("%s: connected again", talk->call->url);
	talk->is_connected = talk->was_connected = true;
	talk->message_max = event->len;
	talk->give_up_ns = NEVER;
}

static void note_disconnected(struct talk *talk, const struct yodel_event *event)
{
	error_format(&talk->trouble, "%s", event->text);
	if (!talk->is_connected)
		return;
	say("%s: %s; reconnecting", talk->call->url, event->text);
	talk->is_connected = false;
	if (!talk->never_gives_up)
		talk->give_up_ns = clock_now_ns() + talk->call->wait_ns;
}

static void on_event(void *context, const struct yodel_event *event)
{
	struct talk *talk = context;
	char position[YODEL_POSITION_TEXT_SIZE];

	switch (event->type) {
	case YODEL_CONNECTED:
		note_connected(talk, event);
		break;
	case YODEL_DISCONNECTED:
		note_disconnected(talk, event);
		break;
	case YODEL_CLOSED:
		talk_fail(talk, "%s: %s", talk->call->url, event->text);
		break;
	case YODEL_JOINED:
		say("%s %s at %s", event->flags & YODEL_EVENT_RESUMED ? "resumed" : "joined",
		    event->room, yodel_position_format(event->position, position));
		break;
	case YODEL_JOIN_REFUSED:
		talk_fail(talk, "cannot join %s: %s", event->room, event->text);
		break;
	case YODEL_GAP:
		say("gap in %s: messages up to %s may be missing", event->room,
		    yodel_position_format(event->position, position));
		break;
	case YODEL_TOO_LARGE:
		say("skipped a message of %zu bytes at %s in %s: too large for a datagram",
		    event->len, yodel_position_format(event->position, position), event->room);
		break;
	default:
		break;
	}
	talk->handle(talk, event);
}

int talk_open(struct talk *talk)
{
	const struct call *call = talk->call;
	struct yodel_options options = call->dtls;

	options.size = sizeof(options);
	options.handler = on_event;
	options.context = talk;
	options.name = call->name;
	options.token = call->token;
	options.flags |= call->uses_fec ? YODEL_OPEN_FEC : 0;
	talk->yodel =
		yodel_open(call->url, &options, talk->trouble.text, sizeof(talk->trouble.text));
	if (!talk->yodel) {
		bool is_wrong_call = errno == EINVAL || errno == EPROTONOSUPPORT;

		say("%s", talk->trouble.text);
		return is_wrong_call ? EXIT_USAGE : EXIT_FAILURE;
	}
	error_format(&talk->trouble, "the server does not answer");
	talk->give_up_ns = clock_now_ns() + call->wait_ns;
	return 0;
}

void talk_join(struct talk *talk, uint64_t flags)
{
	struct yodel_join_options options = talk->call->join;
	int failure;

	options.flags = flags;
	failure = yodel_join(talk->yodel, talk->call->room, &options);
	if (failure)
		talk_fail(talk, "cannot join %s: %s", talk->call->room, strerror(-failure));
}

int talk_turn(struct talk *talk, int fd, short events)
{
	struct pollfd fds[] = { { .fd = yodel_fd(talk->yodel), .events = POLLIN },
				{ .fd = fd, .events = events } };
	uint64_t due_ns = clock_now_ns() + (uint64_t)MAX(yodel_timeout_ns(talk->yodel), 0);

	interrupt_poll(fds, ARRAY_SIZE(fds), MIN(due_ns, talk->give_up_ns));
	yodel_process(talk->yodel);
	if (!talk->has_failed && clock_now_ns() >= talk->give_up_ns)
		talk_fail(talk, "%s: %s; check that yodeld runs, with a chat listener at this URL",
			  talk->call->url, talk->trouble.text);
	return fds[1].revents;
}

bool talk_goes_on(const struct talk *talk)
{
	return !talk->has_failed && !interrupt_came();
}
