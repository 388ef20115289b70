#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/json.h"

const char *const log_level_names[] = {
	[LOG_LEVEL_ERROR] = "error",
	[LOG_LEVEL_WARNING] = "warning",
	[LOG_LEVEL_INFO] = "info",
	[LOG_LEVEL_DEBUG] = "debug",
	NULL,
};
const char *const log_format_names[] = {
	[LOG_FORMAT_TEXT] = "text",
	[LOG_FORMAT_JSON] = "json",
	NULL,
};

_Atomic enum log_level log_level = LOG_LEVEL_INFO;
_Atomic enum log_format log_format;
log_sink *_Atomic log_diversion;

static void put_time(struct writer *out, const struct timespec *time)
{
	char stamp[48];
	struct tm utc;
	size_t len = strftime(stamp, sizeof(stamp), "%FT%T", gmtime_r(&time->tv_sec, &utc));

	snprintf(stamp + len, sizeof(stamp) - len, ".%03uZ", (unsigned)(time->tv_nsec / NS_PER_MS));
	writer_text(out, stamp);
}

static void put_text(struct writer *out, const struct log_event *event)
{
	put_time(out, &event->time);
	writer_text(out, " ");
	writer_text(out, log_level_names[event->level]);
	writer_text(out, ": ");
	escape_text(out, bytes_of_text(event->message));
}

/* The message is the text form's, so it is UTF-8, and is still safe once `jq -r` has printed it. */
static void put_json(struct writer *out, const struct log_event *event)
{
	char buffer[LOG_MESSAGE_MAX * ESCAPE_GROWTH];
	struct writer escaped = writer_over(buffer, sizeof(buffer));

	escape_text(&escaped, bytes_of_text(event->message));
	writer_text(out, "{\"time\":\"");
	put_time(out, &event->time);
	writer_text(out, "\",\"level\":\"");
	writer_text(out, log_level_names[event->level]);
	writer_text(out, "\",\"message\":");
	json_put_string(out, writer_bytes(&escaped));
	writer_text(out, "}");
}

void log_put_line(struct writer *out, const struct log_event *event)
{
	(log_format == LOG_FORMAT_JSON ? put_json : put_text)(out, event);
	writer_text(out, "\n");
}

static void print(const struct log_event *event)
{
	char buffer[LOG_LINE_MAX];
	struct writer line = writer_over(buffer, sizeof(buffer));

	log_put_line(&line, event);
	fwrite(buffer, 1, line.len, stderr);
}

static PRINTF_LIKE(3, 0) void compose(struct log_event *event, enum log_level level,
				      const char *format, va_list arguments)
{
	vsnprintf(event->message, sizeof(event->message), format, arguments);
	event->level = level;
	clock_gettime(CLOCK_REALTIME, &event->time);
}

void log_compose(struct log_event *event, enum log_level level, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	compose(event, level, format, arguments);
	va_end(arguments);
}

void log_write(enum log_level level, const char *format, ...)
{
	log_sink *sink = log_diversion;
	int callers_errno = errno;
	struct log_event event;
	va_list arguments;

	if (!log_takes(level))
		return;
	va_start(arguments, format);
	compose(&event, level, format, arguments);
	va_end(arguments);
	(sink ? sink : print)(&event);
	errno = callers_errno;
}
