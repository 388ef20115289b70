#include <stdio.h>
#include <string.h>

#include "control/yodelctl/fields.h"
#include "control/yodelctl/show.h"

/* A table of counters, with a column for each object of an array. */
struct sheet {
	const json_t *columns;
	int name_width, number_width;
};

static uint64_t total_of(const struct sheet *sheet, const char *name)
{
	uint64_t total = 0;

	for (size_t i = 0; i < json_array_size(sheet->columns); i++)
		total += number_at(json_array_get(sheet->columns, i), name);
	return total;
}

static struct sheet measure(const json_t *columns)
{
	struct sheet sheet = { columns, (int)strlen("worker"), 2 };
	const char *name;
	json_t *value;

	json_object_foreach(json_array_get(columns, 0), name, value)
	{
		uint64_t total = total_of(&sheet, name);
		int digits = (int)strlen(units_count_text(total).text);

		sheet.name_width = MAX(sheet.name_width, total ? (int)strlen(name) : 0);
		sheet.number_width = MAX(sheet.number_width, digits);
	}
	return sheet;
}

static void show_worker_numbers(const struct sheet *sheet)
{
	printf("%-*s", sheet->name_width, "worker");
	for (size_t i = 0; i < json_array_size(sheet->columns); i++)
		printf("  %*zu", sheet->number_width, i);
	putchar('\n');
}

static void show_counter(const struct sheet *sheet, const char *name)
{
	printf("%-*s", sheet->name_width, safe(name));
	for (size_t i = 0; i < json_array_size(sheet->columns); i++)
		printf("  %*s", sheet->number_width,
		       count_at(json_array_get(sheet->columns, i), name).text);
	putchar('\n');
}

void show_stats(json_t *stats)
{
	json_t *workers = json_object_get(stats, "workers"), *value;
	json_auto_t *columns = workers ? json_incref(workers) : json_pack("[O]", stats);
	struct sheet sheet = measure(columns);
	unsigned zeros = 0;
	const char *name;

	if (workers)
		show_worker_numbers(&sheet);
	json_object_foreach(json_array_get(columns, 0), name, value)
	{
		if (total_of(&sheet, name))
			show_counter(&sheet, name);
		else
			zeros++;
	}
	if (zeros)
		printf("(%u counters at 0 are left out; --json has them all)\n", zeros);
}
