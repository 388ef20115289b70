/* Publishes standard input a line at a time, as fast as the server takes it, and names each line
 * that did not make it. For pub and chat. */
#pragma once

#include "client/command/lines.h"
#include "client/command/talk.h"

struct feed {
	struct talk talk;
	/* Optional: deals with a line that is not to be published, and returns true if it is one.
	 */
	bool (*intercept)(struct feed *feed, struct bytes line);
	bool is_stopped; /* read no more, but see what was sent through */

	struct lines lines;
	bool has_lost_lines;
	/* Consecutive lines with the same fate, which are reported together. */
	uint64_t first_unreported, last_unreported;
	struct error fate;
};

/* A talk's handle(), or part of one. */
void feed_handle(struct talk *talk, const struct yodel_event *event);

/* Runs an open talk to the end of the input, closes it, and returns the exit status. */
int feed_run(struct feed *feed);
