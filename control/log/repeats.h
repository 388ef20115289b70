/* Limits how often one line, with the same level and words, is written in a period. It reads no
 * clock. All zeros remembers nothing and limits nothing.
 *
 * Threading: it belongs to one thread.
 */
#pragma once

#include "base/log.h"

#define REPEATS_REMEMBERED 64

struct repeats {
	uint64_t limit, period_ns; /* may be changed at any time; a limit of 0 is none */
	struct repeat {
		uint64_t since_ns, written, left_out;
		struct log_event event;
	} lines[REPEATS_REMEMBERED];
};

/* Whether to write the event. If not, it is counted for a summary. */
bool repeats_admit(struct repeats *repeats, const struct log_event *event, uint64_t now_ns);

/* When the next summary is due, or NEVER. */
uint64_t repeats_due_ns(const struct repeats *repeats);
/* Makes a line that says how often one was left out, if any is due by `now_ns`. */
bool repeats_summarise(struct repeats *repeats, uint64_t now_ns, struct log_event *summary);
