/* Follows a daemon from sample to sample, through silences and restarts. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

struct answer {
	json_t *sample; /* NULL if there is none, and then `error` says why */
	struct error error;
	int code; /* as from call_daemon() */
	uint64_t asked_ns, answered_ns;
};

struct watch {
	const char *socket;
	uint64_t interval_ns;
	uint64_t due_ns; /* of the next question */
	struct answer last; /* that had a sample, which the watch owns */
	bool was_silent, has_restarted; /* since the last reading */
};

/* Blocks until the daemon answers. Any thread may call it. */
void watch_ask(const char *socket, struct answer *answer);

/* Takes over the answer's sample. Returns a new reference: a reading, or an object with "error".
 * NULL if this sample only starts an interval, since none spans a silence or a restart. */
json_t *watch_take(struct watch *watch, const struct answer *answer);
void watch_close(struct watch *watch);
