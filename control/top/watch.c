#include "control/top/watch.h"

#include "base/clock.h"
#include "control/top/reading.h"
#include "control/yodelctl/call.h"
#include "control/yodelctl/fields.h"

void watch_ask(const char *socket, struct answer *answer)
{
	json_auto_t *params = json_object();

	*answer = (struct answer){ .asked_ns = clock_now_ns() };
	answer->code = call_daemon(socket, &commands[COMMAND_TOP], params, &answer->sample,
				   &answer->error);
	answer->answered_ns = clock_now_ns();
}

/* After a long silence, a new daemon may have been up for longer than the old one had. */
static bool is_another_run(const struct answer *before, const struct answer *after)
{
	uint64_t uptime_us = number_at(after->sample, "uptime_us");

	return uptime_us <= number_at(before->sample, "uptime_us") ||
	       uptime_us * NS_PER_US < after->asked_ns - before->answered_ns;
}

/* Keeps to its beat, and skips the beats that a slow answer took. */
static void schedule(struct watch *watch, const struct answer *answer)
{
	if (!watch->due_ns)
		watch->due_ns = answer->answered_ns;
	while (watch->due_ns <= answer->answered_ns + watch->interval_ns / 2)
		watch->due_ns += watch->interval_ns;
}

json_t *watch_take(struct watch *watch, const struct answer *answer)
{
	json_t *reading = NULL;

	schedule(watch, answer);
	if (!answer->sample) {
		watch->was_silent = true;
		return json_pack("{sI so}", "time", (json_int_t)clock_wall_s(), "error",
				 json_string(answer->error.text) ?: json_string("no answer"));
	}
	if (watch->last.sample && is_another_run(&watch->last, answer)) {
		watch->has_restarted = true;
	} else if (watch->last.sample && !watch->was_silent) {
		reading = reading_between(watch->last.sample, answer->sample);
		json_object_set_new(reading, "restarted", json_boolean(watch->has_restarted));
		watch->has_restarted = false;
	}
	json_decref(watch->last.sample);
	watch->last = *answer;
	watch->was_silent = false;
	return reading;
}

void watch_close(struct watch *watch)
{
	json_decref(watch->last.sample);
}
