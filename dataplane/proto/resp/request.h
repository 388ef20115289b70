/* Finds where a command ends, and checks its framing and its size. Nothing here allocates. */
#pragma once

#include "base/macros.h"
#include "proto/resp/words.h"

/* Redis's own limit on an inline command. */
#define REQUEST_LINE_MAX (64 * KIB)
/* What a command may hold besides one word of the largest size. */
#define REQUEST_EXTRA_MAX (4 * MIB)

enum request_state {
	REQUEST_PARTIAL,
	REQUEST_ARRAY, /* `words` is ready, and may be empty */
	REQUEST_LINE, /* an inline command, still to be split */
	REQUEST_BROKEN,
};

/* How far an unfinished command has been checked, so that no byte of it is looked at twice. */
struct request_progress {
	uint32_t checked; /* bytes */
	uint32_t words_checked;
};

struct request {
	size_t word_max; /* set by the caller */
	struct request_progress progress; /* zero for a new command */

	struct words words;
	const char *fault; /* what is broken */
	const uint8_t *culprit; /* a byte to quote after `fault`, or NULL */
};

/* `input` starts with the command and is not empty. Once the command is whole, `progress.checked`
 * is its length. */
enum request_state request_scan(struct request *request, struct bytes input);
