#include "client/command/say.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"

void say(const char *format, ...)
{
	char text[1024], escaped[sizeof(text) * ESCAPE_GROWTH];
	struct writer line = writer_over(escaped, sizeof(escaped));
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	escape_text(&line, bytes_of_text(text));
	fprintf(stderr, "%s: %.*s\n", program_invocation_short_name, (int)line.len, escaped);
}
