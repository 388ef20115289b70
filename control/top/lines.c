#include "control/top/lines.h"

#include <stdio.h>

#include "base/clock.h"
#include "control/top/reading.h"
#include "control/top/words.h"
#include "control/yodelctl/fields.h"

#define LINE "%-8s %-5s %11s %11s %11s %11s %9s %5s %8s %8s  %s\n"
#define JSON_DIGITS 9

static struct units_text highest_utilisation(const json_t *workers)
{
	struct units_text shown;
	double highest = 0;

	for (size_t i = 0; i < json_array_size(workers); i++)
		highest = MAX(highest, real_at(json_array_get(workers, i), "busy"));
	snprintf(shown.text, sizeof(shown.text), "%.0f%%", highest * 100);
	return shown;
}

static void print_note(const json_t *reading, const char *note)
{
	printf("%s %s\n", words_time(reading).text, note);
}

static void print_figures(const json_t *reading, const char *kind)
{
	const json_t *room = json_array_get(json_object_get(reading, "busiest_rooms"), 0);

	if (json_is_true(json_object_get(reading, "restarted")))
		print_note(reading, "yodeld has restarted, and its counters began again");
	if (json_is_true(json_object_get(reading, "draining")))
		print_note(reading, "yodeld is draining");
	printf(LINE, words_time(reading).text, text_at(reading, "mode"),
	       count_at(reading, "connections").text,
	       words_counter_rate(reading, "messages_published").text,
	       words_counter_rate(reading, "messages_delivered").text,
	       words_counter_rate(reading, "datagrams_in").text, words_drop_rate(reading).text,
	       highest_utilisation(json_object_get(reading, "workers")).text,
	       words_percentile(reading, kind, "p50_us").text,
	       words_percentile(reading, kind, "p99_us").text, room ? words_room(room).text : "-");
}

static void print_reading(const json_t *reading, const struct lines_options *options)
{
	if (options->wants_json) {
		json_dumpf(reading, stdout, JSON_REAL_PRECISION(JSON_DIGITS));
		putchar('\n');
	} else if (has_text(reading, "error")) {
		print_note(reading, text_at(reading, "error"));
	} else {
		print_figures(reading, options->latency_kind);
	}
}

int lines_run(struct watch *watch, const struct lines_options *options, struct error *error)
{
	struct answer answer = { 0 };
	uint64_t printed = 0;

	if (!options->wants_json)
		printf(LINE, "TIME", "MODE", "CONNECTIONS", "PUBLISHED/S", "DELIVERED/S",
		       "DATAGRAMS/S", "DROPS/S", "BUSY", "P50_US", "P99_US", "BUSIEST_ROOM");
	/* The caller reports a failure to write. */
	while (fflush(stdout) == 0 && (!options->count || printed < options->count)) {
		struct timespec due = clock_timespec(watch->due_ns);
		json_auto_t *reading = NULL;

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		watch_ask(watch->socket, &answer);
		reading = watch_take(watch, &answer);
		if (reading) {
			print_reading(reading, options);
			printed++;
		}
	}
	*error = answer.error;
	return answer.code;
}
