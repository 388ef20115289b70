/* Counters of the log. They are the whole daemon's, and are kept among worker 0's. */
#pragma once

#define LOG_COUNTERS(X) \
	X(log_lines, "Lines written to the log") \
	X(log_repeats, "Log lines left out at log.repeats") \
	X(log_failures, "Times the log's output began to fail or stalled") \
	X(drop_log_full, "Log lines dropped because the queue was full")
