#include <stdio.h>
#include <string.h>

#include "control/yodelctl/fields.h"
#include "control/yodelctl/show.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* The quote that it takes for a file to be read back as this text, or none. */
static const char *quote_for(const char *text)
{
	size_t len = strlen(text);
	bool has_bare_edge = len && (strchr(" \"'", text[0]) || text[len - 1] == ' ');

	if (!has_bare_edge && !strpbrk(text, ";#") && !strstr(text, NO_BREAK_SPACE))
		return "";
	return strchr(text, '"') ? "'" : "\"";
}

static void print_value(const char *text)
{
	printf("%s%s%s%s", *text ? " " : "", quote_for(text), text, quote_for(text));
}

static void show_section(const char *name, json_t *section)
{
	const char *key;
	json_t *value;

	printf("[%s", safe(name));
	if (has_text(section, "glob"))
		print_value(text_at(section, "glob"));
	puts("]");
	json_object_foreach(section, key, value)
	{
		if (strcmp(key, "glob") == 0)
			continue;
		printf("%s =", safe(key));
		print_value(safe(json_string_value(value)));
		putchar('\n');
	}
}

void show_config(json_t *config)
{
	const json_t *rooms = json_object_get(config, "room");
	const char *name, *gap = "";
	json_t *section;

	json_object_foreach(config, name, section)
	{
		if (!json_is_object(section))
			continue;
		fputs(gap, stdout);
		show_section(name, section);
		gap = "\n";
	}
	for (size_t i = 0; i < json_array_size(rooms); i++) {
		putchar('\n');
		show_section("room", json_array_get(rooms, i));
	}
}
