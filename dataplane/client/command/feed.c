#include "client/command/feed.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

static void report_lost_lines(struct feed *feed)
{
	uint64_t first = feed->first_unreported, last = feed->last_unreported;

	if (first && first == last)
		say("line %" PRIu64 ": %s", first, feed->fate.text);
	else if (first)
		say("lines %" PRIu64 "-%" PRIu64 ": %s", first, last, feed->fate.text);
	feed->first_unreported = 0;
}

static void lose_line(struct feed *feed, uint64_t number, const char *outcome, const char *cause)
{
	struct error fate;

	error_format(&fate, "%s: %s", outcome, cause);
	if (number != feed->last_unreported + 1 || strcmp(fate.text, feed->fate.text) != 0)
		report_lost_lines(feed);
	if (!feed->first_unreported)
		feed->first_unreported = number;
	feed->last_unreported = number;
	feed->fate = fate;
	feed->has_lost_lines = true;
}

void feed_handle(struct talk *talk, const struct yodel_event *event)
{
	struct feed *feed = container_of(talk, struct feed, talk);
	bool is_ours = event->reason == YODEL_REASON_CANCELLED;

	if (event->type == YODEL_REFUSED)
		lose_line(feed, event->tag, is_ours ? "not sent" : "refused", event->text);
	else if (event->type == YODEL_UNKNOWN)
		lose_line(feed, event->tag, "unknown whether published", event->text);
	else if (event->type == YODEL_PUBLISHED)
		report_lost_lines(feed);
}

/* Returns false if the line has to wait. */
static bool publish_line(struct feed *feed, const struct line *line)
{
	const struct call *call = feed->talk.call;
	struct error cause;
	int failure = line->is_overlong
			      ? -EMSGSIZE
			      : yodel_publish(feed->talk.yodel, call->room, line->text.data,
					      line->text.len, line->number, &call->publish);

	if (failure == -EAGAIN || failure == -ENOTCONN || failure == -ESHUTDOWN)
		return false;
	if (!failure)
		return true;
	error_format(&cause, "too large for a datagram: the limit is %zu bytes%s",
		     feed->talk.message_max,
		     call->publish.flags & YODEL_PUBLISH_NO_ACK ? ", with the room's name" : "");
	lose_line(feed, line->number, "refused",
		  failure == -EMSGSIZE ? cause.text : strerror(-failure));
	return true;
}

/* Returns true if it has used up what was read, and wants more. */
static bool publish_lines(struct feed *feed)
{
	struct line line;

	while (!feed->is_stopped && lines_peek(&feed->lines, &line)) {
		bool is_taken =
			feed->intercept && !line.is_overlong && feed->intercept(feed, line.text);

		if (!is_taken && !publish_line(feed, &line))
			return false;
		lines_take(&feed->lines);
	}
	feed->is_stopped |= lines_are_over(&feed->lines);
	return !feed->is_stopped;
}

static void pump(struct feed *feed)
{
	struct talk *talk = &feed->talk;

	while (talk_goes_on(talk)) {
		bool wants_input = talk->was_connected && publish_lines(feed);
		int failure = 0;

		if (!yodel_queued_bytes(talk->yodel)) {
			report_lost_lines(feed);
			if (feed->is_stopped)
				return;
		}
		if (talk_turn(talk, wants_input ? STDIN_FILENO : -1, POLLIN))
			failure = lines_read(&feed->lines, STDIN_FILENO);
		if (failure) {
			say("cannot read the input: %s", strerror(-failure));
			feed->is_stopped = feed->has_lost_lines = true;
		}
	}
}

int feed_run(struct feed *feed)
{
	pump(feed);
	yodel_close(feed->talk.yodel);
	report_lost_lines(feed);
	return feed->talk.has_failed || feed->has_lost_lines ? EXIT_FAILURE : EXIT_SUCCESS;
}
