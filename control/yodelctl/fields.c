#include "control/yodelctl/fields.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"

#define LINE_WIDTH 100

const char *safe(const char *text)
{
	return text && escape_is_plain(bytes_of_text(text)) ? text : "?";
}

const char *text_at(const json_t *object, const char *name)
{
	return safe(json_string_value(json_object_get(object, name)));
}

bool has_text(const json_t *object, const char *name)
{
	return json_is_string(json_object_get(object, name));
}

uint64_t number_at(const json_t *object, const char *name)
{
	return (uint64_t)json_integer_value(json_object_get(object, name));
}

struct units_text count_at(const json_t *object, const char *name)
{
	return units_count_text(number_at(object, name));
}

struct units_text size_at(const json_t *object, const char *name)
{
	uint64_t bytes = number_at(object, name);
	struct units_text size = units_size_rounded(bytes);

	if (bytes < KIB)
		snprintf(size.text, sizeof(size.text), "%uB", (unsigned)bytes);
	return size;
}

void row(const char *label, const char *format, ...)
{
	va_list arguments;

	printf("%-*s", LABEL_WIDTH, label);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

void print_wrapped(int indent, const char *text)
{
	for (size_t used = 0; *text; text += *text == ' ') {
		size_t len = strcspn(text, " ");

		if (used && (size_t)indent + used + 1 + len > LINE_WIDTH) {
			printf("\n%*s", indent, "");
			used = 0;
		}
		used += (size_t)printf("%s%.*s", used ? " " : "", (int)len, text);
		text += len;
	}
	putchar('\n');
}
