/* What the two sides of the logger share: logger.c, which the daemon calls, and scribe.c, which
 * writes. */
#pragma once

#include <pthread.h>

#include "base/counters.h"
#include "control/log/file.h"
#include "control/log/queue.h"

/* How long an output may take nothing before it counts as stalled. */
#define LOG_PATIENCE_NS NS_PER_S

struct log_orders {
	bool are_new;
	struct log_file *file; /* NULL for stderr; the scribe takes it */
	uint64_t repeats, repeat_ns;
};

struct log_desk {
	int bell; /* an eventfd that wakes the scribe */
	_Atomic bool is_asleep; /* the scribe wants the bell for the next event */
	_Atomic bool must_finish, has_finished;
	_Atomic uint64_t unreported_drops;
	_Atomic uint64_t writing_since_ns; /* of the line in hand, or 0 */

	/* Guards the next three, and is never held across a system call. Whoever logs reads
	 * `counters` without it. */
	pthread_mutex_t lock;
	struct log_orders orders;
	struct error trouble;
	struct counters *_Atomic counters; /* may be NULL */

	struct log_queue queue;
};

/* Writes events until `must_finish` is set and none is left. Only once in a process. */
void scribe_run(struct log_desk *desk);
