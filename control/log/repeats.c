#include "control/log/repeats.h"

#include <inttypes.h>

static bool is_current(const struct repeats *repeats, const struct repeat *line, uint64_t now_ns)
{
	return line->left_out || (line->written && now_ns - line->since_ns < repeats->period_ns);
}

static struct repeat *find(struct repeats *repeats, const struct log_event *event, uint64_t now_ns)
{
	for (struct repeat *line = repeats->lines; line < repeats->lines + REPEATS_REMEMBERED;
	     line++)
		if (is_current(repeats, line, now_ns) && line->event.level == event->level &&
		    strcmp(line->event.message, event->message) == 0)
			return line;
	return NULL;
}

static bool is_cheaper(const struct repeat *line, const struct repeat *other)
{
	return line->written != other->written ? line->written < other->written
					       : line->since_ns < other->since_ns;
}

/* The rarest line gives way, so that many different ones cannot hide one that floods. One that is
 * owed a summary never does. */
static struct repeat *find_place(struct repeats *repeats, uint64_t now_ns)
{
	struct repeat *place = NULL;

	for (struct repeat *line = repeats->lines; line < repeats->lines + REPEATS_REMEMBERED;
	     line++) {
		if (!is_current(repeats, line, now_ns))
			return line;
		if (!line->left_out && (!place || is_cheaper(line, place)))
			place = line;
	}
	return place;
}

static void remember(struct repeats *repeats, const struct log_event *event, uint64_t now_ns)
{
	struct repeat *place = find_place(repeats, now_ns);

	if (place)
		*place = (struct repeat){ .since_ns = now_ns, .written = 1, .event = *event };
}

bool repeats_admit(struct repeats *repeats, const struct log_event *event, uint64_t now_ns)
{
	struct repeat *line;

	if (!repeats->limit)
		return true;
	line = find(repeats, event, now_ns);
	if (line && line->written >= repeats->limit) {
		line->left_out++;
		return false;
	}
	if (line)
		line->written++;
	else
		remember(repeats, event, now_ns);
	return true;
}

uint64_t repeats_due_ns(const struct repeats *repeats)
{
	uint64_t due_ns = NEVER;

	for (unsigned i = 0; i < REPEATS_REMEMBERED; i++)
		if (repeats->lines[i].left_out)
			due_ns = MIN(due_ns, repeats->lines[i].since_ns + repeats->period_ns);
	return due_ns;
}

bool repeats_summarise(struct repeats *repeats, uint64_t now_ns, struct log_event *summary)
{
	for (struct repeat *line = repeats->lines; line < repeats->lines + REPEATS_REMEMBERED;
	     line++) {
		if (!line->left_out || line->since_ns + repeats->period_ns > now_ns)
			continue;
		log_compose(summary, line->event.level, "repeated %" PRIu64 " more time%s: %s",
			    line->left_out, line->left_out == 1 ? "" : "s", line->event.message);
		line->written = line->left_out = 0;
		return true;
	}
	return false;
}
