/* A search of the log for the newest part of one room's history. It does no I/O.
 *
 * JetStream finds only the next record of a subject, never the one before. So a range is searched
 * by halves, the later first, which takes about two requests for each record. Several ranges are
 * asked after at once.
 */
#pragma once

#include "core/errand.h"

#define SEARCH_RANGES_MAX 64

/* A range of the log that is still to be searched, or a record that waits for its turn. */
struct step {
	struct list node;
	uint64_t first, last;
	enum {
		STEP_RANGE,
		STEP_RECORD,
		STEP_UNREADABLE
	} kind;
	uint64_t messages, bytes;
	struct list batches;
};

struct search {
	struct errand_past *past; /* what it is to find, and has found */
	struct heap *heap;
	uint64_t messages, bytes; /* taken so far */
	struct list steps; /* the latest in the log comes first */
};

/* Searches up to the record `last`. False when out of memory. */
bool search_start(struct search *search, struct errand_past *past, uint64_t last,
		  struct heap *heap);
/* Drops what is not yet in `past`. */
void search_end(struct search *search);

/* Gives at least one range, and at most `max`, whose first record of the room is wanted. */
size_t search_next_ranges(const struct search *search, struct step **ranges, size_t max);
/* The answers, which take the range. `batches` is emptied, and is NULL if the record could not be
 * read. False when out of memory. */
void search_found_none(struct search *search, struct step *range);
bool search_found(struct search *search, struct step *range, uint64_t record, struct list *batches);
/* After a round of answers: takes the records that no range comes before. */
void search_take_due(struct search *search, uint64_t now_ns);

/* Once it is done. The log may have dropped records before the search came to them, so only what
 * follows its `first` record now is known to be whole. */
void search_keep_from(struct search *search, uint64_t first);

static inline bool search_is_done(const struct search *search)
{
	return list_is_empty(&search->steps);
}
