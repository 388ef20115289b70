#include "control/yodelctl/listing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control/yodelctl/call.h"
#include "control/yodelctl/fields.h"
#include "control/yodelctl/grid.h"

/* People get so many rows at a time, which are sorted and measured together. */
#define BATCH_ROWS 4096

struct listing {
	const char *name; /* of the array in a page */
	const char *sort_field;
	struct grid grid;
	json_t *batch;
	size_t total;
};

static int compare_rows(const void *a, const void *b, void *context)
{
	const char *field = ((const struct listing *)context)->sort_field;

	return strverscmp(text_at(*(json_t *const *)a, field), text_at(*(json_t *const *)b, field));
}

static void print_batch(struct listing *listing)
{
	size_t count = json_array_size(listing->batch);
	json_auto_t *sorted = json_array();
	json_t *rows[BATCH_ROWS];

	for (size_t i = 0; i < count; i++)
		rows[i] = json_array_get(listing->batch, i);
	qsort_r(rows, count, sizeof(json_t *), compare_rows, listing);
	for (size_t i = 0; i < count; i++)
		json_array_append(sorted, rows[i]);
	grid_print(&listing->grid, sorted);
	json_array_clear(listing->batch);
}

static void take_row(struct listing *listing, json_t *row, bool wants_json)
{
	if (wants_json) {
		if (listing->total)
			fputs(", ", stdout);
		else
			printf("{\"%s\": [", listing->name);
		json_dumpf(row, stdout, 0);
	} else {
		json_array_append(listing->batch, row);
		if (json_array_size(listing->batch) == BATCH_ROWS)
			print_batch(listing);
	}
	listing->total++;
}

static void finish(struct listing *listing, bool wants_json)
{
	if (wants_json && listing->total)
		puts("]}");
	else if (wants_json)
		printf("{\"%s\": []}\n", listing->name);
	else if (listing->total)
		print_batch(listing);
	else
		printf("no %s\n", listing->name);
}

/* After a failure the JSON stays unclosed, so that no script takes a part for the whole. */
static int list(struct listing *listing, const struct invocation *invocation, struct error *error)
{
	json_auto_t *batch = json_array();

	listing->batch = batch;
	for (bool has_more = true; has_more && !ferror(stdout);) {
		json_auto_t *page = NULL;
		int code = call_daemon(invocation->socket, invocation->command, invocation->params,
				       &page, error);
		const json_t *rows = json_object_get(page, listing->name);

		if (code)
			return code;
		for (size_t i = 0; i < json_array_size(rows); i++)
			take_row(listing, json_array_get(rows, i), invocation->wants_json);
		has_more = has_text(page, "next");
		if (has_more &&
		    json_object_set(invocation->params, "cursor", json_object_get(page, "next")))
			return error_set(error, RPC_INTERNAL_ERROR, "out of memory");
	}
	finish(listing, invocation->wants_json);
	return 0;
}

int list_rooms(const struct invocation *invocation, struct error *error)
{
	static const struct column columns[] = {
		{ "MEMBERS", "members", CELL_COUNT },
		{ "HISTORY", "history", CELL_COUNT },
		{ "LAST VALUE", "last_value_bytes", CELL_SIZE },
		{ "POSITION", "position", CELL_TEXT },
		{ "NAME", "name", CELL_TEXT },
		{ 0 },
	};
	struct listing listing = { .name = "rooms", .sort_field = "name", .grid.columns = columns };

	return list(&listing, invocation, error);
}

int list_sessions(const struct invocation *invocation, struct error *error)
{
	static const struct column columns[] = {
		{ "ID", "id", CELL_DIGITS },	     { "WORKER", "worker", CELL_COUNT },
		{ "SERVICE", "service", CELL_TEXT }, { "VIA", "transport", CELL_TEXT },
		{ "ADDRESS", "address", CELL_TEXT }, { "STATE", "state", CELL_TEXT },
		{ "ROOMS", "rooms", CELL_COUNT },    { "BACKLOG", "backlog_bytes", CELL_SIZE },
		{ "NAME", "name", CELL_TEXT },	     { 0 },
	};
	struct listing listing = { .name = "sessions",
				   .sort_field = "id",
				   .grid.columns = columns };

	return list(&listing, invocation, error);
}
