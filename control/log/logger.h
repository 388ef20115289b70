/* yodeld's log. A thread that logs only copies its event into a queue, and drops it if that is
 * full. One thread writes the queue out, and is the only one that a slow output can hold up.
 *
 * Threading: there is one logger in the process, and only the control thread calls these. A child
 * of fork() logs straight to stderr.
 */
#pragma once

#include "base/counters.h"
#include "control/log/file.h"

/* From now on events are queued. This starts no thread, so it may come before a change of user.
 * The queue is written out by logger_close(), at exit(), and on a fatal signal. */
int logger_open(const struct log_options *options, struct error *error);
/* Puts the options in force, and takes `file`, which is open with them, or NULL for stderr. */
void logger_configure(const struct log_options *options, struct log_file *file);
/* Starts the thread, which calls `on_start` first, unless that is NULL. */
int logger_start(int (*on_start)(struct error *error), struct error *error);
/* Writes what is queued, on stderr if the file fails, and gives up on an output that takes nothing
 * for a second. No other thread may log any more. Later lines go straight to stderr. */
void logger_close(void);

/* Borrows a set to keep the log's counters in, until it is called with NULL. No other thread may
 * be logging at either call. */
void logger_count_in(struct counters *counters);

struct logger_status {
	uint64_t queued;
	bool has_file;
	struct error trouble; /* empty while the output works */
};

struct logger_status logger_status(void);
