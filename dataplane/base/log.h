/* The log: one line for each event, from any thread. Traffic is counted, not logged.
 *
 * A line goes straight to stderr, unless a sink takes it: yodeld's is in control/log.
 */
#pragma once

#include <stdatomic.h>
#include <time.h>

#include "base/escape.h"
#include "base/macros.h"

#define LOG_MESSAGE_MAX 1024
/* JSON doubles the backslash of an escape. */
#define LOG_LINE_MAX (LOG_MESSAGE_MAX * (ESCAPE_GROWTH + 1) + 128)

enum log_level {
	LOG_LEVEL_ERROR,
	LOG_LEVEL_WARNING,
	LOG_LEVEL_INFO,
	LOG_LEVEL_DEBUG,
};

enum log_format {
	LOG_FORMAT_TEXT,
	LOG_FORMAT_JSON,
};

/* Each ends with NULL. */
extern const char *const log_level_names[], *const log_format_names[];

struct log_event {
	struct timespec time;
	enum log_level level;
	char message[LOG_MESSAGE_MAX];
};

/* Any thread may call a sink, which borrows the event. */
typedef void log_sink(const struct log_event *event);

/* Any thread may set these, at any time. */
extern _Atomic enum log_level log_level; /* the least important that is logged */
extern _Atomic enum log_format log_format;
extern log_sink *_Atomic log_diversion; /* NULL for none */

/* Writes the event's line, with its end: at most LOG_LINE_MAX bytes. */
void log_put_line(struct writer *out, const struct log_event *event);
/* Makes an event of this moment, without logging it. */
void log_compose(struct log_event *event, enum log_level level, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Control characters in the message are escaped, so it may quote what a user sent. Keeps errno. */
void log_write(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool log_takes(enum log_level level)
{
	return level <= atomic_load_explicit(&log_level, memory_order_relaxed);
}

#define log_error(...) log_write(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_write(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_write(LOG_LEVEL_INFO, __VA_ARGS__)
/* While it is off, its arguments are not even evaluated. */
#define log_debug(...) \
	(log_takes(LOG_LEVEL_DEBUG) ? log_write(LOG_LEVEL_DEBUG, __VA_ARGS__) : (void)0)
