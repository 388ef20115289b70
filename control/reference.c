#include "control/reference.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/counters.h"
#include "control/config/keys.h"
#include "control/rpc/commands.h"
#include "dpdk/device.h"
#include "proto/admin/metrics.h"

#define START_MARKER "<!-- generated: "
#define END_MARKER "<!-- end -->"

static bool opens_section(const struct key *key)
{
	return key == keys || !key_is_in(key - 1, key->section);
}

static const char *heading_of(const struct key *key)
{
	return key_is_in(key, ROOM_SECTION) ? ROOM_SECTION " GLOB" : key->section;
}

void reference_write_ini(FILE *out)
{
	for (const struct key *key = keys; key < keys + key_count; key++) {
		const char *off = key->initial ? "" : "; ";
		const char *initial = key->initial ? key->initial : "";

		if (opens_section(key))
			fprintf(out, "%s%s[%s]\n", key == keys ? "" : "\n", off, heading_of(key));
		fprintf(out, "; %s.\n; Takes %s.%s\n", key->help, value_describe(&key->form).text,
			key->is_live ? " A reload applies it." : "");
		fprintf(out, "%s%s =%s%s\n", off, key->name, *initial ? " " : "", initial);
	}
}

static void write_keys(FILE *out)
{
	for (const struct key *key = keys; key < keys + key_count; key++) {
		if (opens_section(key))
			fprintf(out,
				"%s### `[%s]`\n\n| Key | Default | Takes | Live | Meaning "
				"|\n|---|---|---|---|---|\n",
				key == keys ? "" : "\n", heading_of(key));
		fprintf(out, "| `%s` | ", key->name);
		if (key->initial && *key->initial)
			fprintf(out, "`%s` ", key->initial);
		fprintf(out, "| %s | %s | %s |\n", value_describe(&key->form).text,
			key->is_live ? "yes" : "no", key->help);
	}
}

static void write_commands(FILE *out)
{
	fputs("| Command | Does |\n|---|---|\n", out);
	for (const struct command *command = commands; command < commands + COMMAND_COUNT;
	     command++) {
		struct command_usage usage = command_usage(command);

		fputs("| `", out);
		for (const char *at = usage.text; *at; at++)
			fprintf(out, "%s%c", *at == '|' ? "\\" : "", *at);
		fprintf(out, "` | %s |\n", command->help);
	}
}

static void write_counters(FILE *out)
{
	fputs("| Counter | Counts |\n|---|---|\n", out);
	for (size_t i = 0; i < COUNTER_COUNT; i++)
		fprintf(out, "| `%s` | %s |\n", counter_info[i].name, counter_info[i].help);
#define X(name, help) fputs("| `" #name "` | " help " |\n", out);
	DPDK_DEVICE_COUNTERS(X)
	CLUSTER_LINK_COUNTERS(X)
#undef X
}

static void write_metrics(FILE *out)
{
	uint8_t buffer[16 * KIB];
	struct writer rows = writer_over(buffer, sizeof(buffer));

	metrics_write_reference(&rows);
	fputs("| Metric | Type | Meaning |\n|---|---|---|\n", out);
	fwrite(buffer, 1, writer_bytes(&rows).len, out);
}

static const struct generated_table {
	const char *marker;
	void (*write)(FILE *out);
} tables[] = {
	{ START_MARKER "keys -->", write_keys },
	{ START_MARKER "commands -->", write_commands },
	{ START_MARKER "counters -->", write_counters },
	{ START_MARKER "metrics -->", write_metrics },
};

static bool starts_with(const char *line, const char *marker)
{
	return strncmp(line, marker, strlen(marker)) == 0;
}

static bool write_table(const char *marker, FILE *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		if (starts_with(marker, tables[i].marker)) {
			tables[i].write(out);
			return true;
		}
	}
	return false;
}

int reference_refresh(FILE *page, FILE *out)
{
	bool is_in_table = false, is_known = true;
	char *line = NULL;
	size_t capacity;
	int count = 0;

	while (is_known && getline(&line, &capacity, page) > 0) {
		if (is_in_table && !starts_with(line, END_MARKER))
			continue;
		fputs(line, out);
		is_in_table = starts_with(line, START_MARKER);
		if (is_in_table) {
			is_known = write_table(line, out);
			count++;
		}
	}
	free(line);
	return is_in_table ? -EINVAL : count;
}
