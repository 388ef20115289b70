#include <stdio.h>
#include <string.h>

#include "control/yodelctl/fields.h"
#include "control/yodelctl/show.h"

#define NAME_FORMAT "%-22s"
#define CELL_FORMAT " %10s"

static struct units_text time_at(const json_t *object, const char *name)
{
	return units_time_rounded(number_at(object, name));
}

static void show_heading(const char *name)
{
	static const char *const columns[] = { "samples", "p50", "p99", "p99.9", "max" };

	printf("\n" NAME_FORMAT, name);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		printf(CELL_FORMAT, columns[i]);
}

static void show_latency(const char *name, const json_t *latency)
{
	static const char *const fields[] = { "p50_ns", "p99_ns", "p999_ns", "max_ns" };

	printf(NAME_FORMAT CELL_FORMAT, name, count_at(latency, "samples").text);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		printf(CELL_FORMAT,
		       number_at(latency, "samples") ? time_at(latency, fields[i]).text : "-");
}

static void show_depth(const json_t *depth)
{
	uint64_t from = number_at(depth, "from"), to = number_at(depth, "to");
	char name[80];

	if (to > from)
		snprintf(name, sizeof(name), "%s-%s", units_count_text(from).text,
			 units_count_text(to).text);
	else
		snprintf(name, sizeof(name), "%s%s", units_count_text(from).text, to ? "" : "+");
	show_latency(name, depth);
	putchar('\n');
}

static void show_depths(const json_t *report)
{
	const json_t *depths = json_object_get(report, "depths");

	show_heading("queue depth");
	putchar('\n');
	for (size_t i = 0; i < json_array_size(depths); i++)
		show_depth(json_array_get(depths, i));
	show_latency("all", json_object_get(report, "latency"));
	putchar('\n');
}

static void show_workers(const json_t *workers)
{
	show_heading("worker");
	printf(CELL_FORMAT "\n", "CPU wait");
	for (size_t i = 0; i < json_array_size(workers); i++) {
		show_latency(units_count_text(i).text, json_array_get(workers, i));
		printf(CELL_FORMAT "\n", time_at(json_array_get(workers, i), "cpu_wait_ns").text);
	}
}

static void show_share(int indent, const char *name, const json_t *share)
{
	printf("%*s%-*s" CELL_FORMAT " %9.0f%%\n", indent, "", 22 - indent, name,
	       time_at(share, "mean_ns").text,
	       100 * json_real_value(json_object_get(share, "share")));
}

static void show_tail(const json_t *tail)
{
	const char *part_name, *cause_name;
	json_t *part, *cause;

	printf("\n" NAME_FORMAT CELL_FORMAT CELL_FORMAT "\n", "slowest 1%", "mean", "share");
	json_object_foreach(json_object_get(tail, "parts"), part_name, part)
	{
		show_share(0, part_name, part);
		json_object_foreach(json_object_get(part, "causes"), cause_name, cause)
			show_share(2, cause_name, cause);
	}
}

static void show_verdict(const json_t *verdict, const json_t *rival)
{
	printf("\n%s\n", text_at(verdict, "summary"));
	if (strcmp(text_at(verdict, "part"), "cpu") == 0 && json_is_object(rival))
		printf("Workers waited longest behind '%s': %s in all.\n", text_at(rival, "name"),
		       time_at(rival, "cpu_wait_ns").text);
	puts(text_at(verdict, "advice"));
}

void show_trace(json_t *report)
{
	const json_t *verdict = json_object_get(report, "verdict");

	printf("Latency from arrival to output, over %s in %s mode\n",
	       time_at(report, "duration_ns").text, text_at(report, "mode"));
	if (!json_is_object(verdict)) {
		puts("\nNo worker had any work. Trace again while there is traffic.");
		return;
	}
	show_depths(report);
	show_workers(json_object_get(report, "workers"));
	show_tail(json_object_get(report, "tail"));
	show_verdict(verdict, json_object_get(report, "rival"));
}
