#include "base/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#include "base/escape.h"

#define MESSAGE_MAX 1024

static const char *const level_names[] = {
	[LOG_LEVEL_ERROR] = "error",
	[LOG_LEVEL_WARNING] = "warning",
	[LOG_LEVEL_INFO] = "info",
	[LOG_LEVEL_DEBUG] = "debug",
};

static _Atomic enum log_level most_verbose = LOG_LEVEL_INFO;

void log_set_level(enum log_level level)
{
	most_verbose = level;
}

static void print_line(enum log_level level, const char *message)
{
	char escaped[MESSAGE_MAX * ESCAPE_GROWTH], stamp[32];
	struct writer out = writer_over(escaped, sizeof(escaped));
	struct timespec now;
	struct tm utc;

	escape_text(&out, bytes_of_text(message));
	clock_gettime(CLOCK_REALTIME, &now);
	strftime(stamp, sizeof(stamp), "%FT%T", gmtime_r(&now.tv_sec, &utc));
	fprintf(stderr, "%s.%03uZ %s: %.*s\n", stamp, (unsigned)(now.tv_nsec / NS_PER_MS),
		level_names[level], (int)out.len, escaped);
}

void log_write(enum log_level level, const char *format, ...)
{
	char message[MESSAGE_MAX];
	va_list arguments;

	if (level > most_verbose)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	print_line(level, message);
}
