/* Conditional and range requests, as RFC 9110 orders them: how much of a file a request gets. */
#pragma once

#include <llhttp.h>

#include "core/file.h"

enum condition {
	CONDITION_MATCH,
	CONDITION_UNMODIFIED_SINCE,
	CONDITION_NONE_MATCH,
	CONDITION_MODIFIED_SINCE,
	CONDITION_IF_RANGE,
	CONDITION_RANGE,
	CONDITION_COUNT,
};

extern const char *const condition_headers[CONDITION_COUNT];

struct selection {
	enum llhttp_status status; /* 200, 206, 304, 412 or 416 */
	uint64_t offset, len; /* for the first two */
};

struct etag_text {
	char text[48];
};

/* With its quotes. */
struct etag_text static_etag(const struct file *file);

/* `conditions` has the value of each header, empty for one that is absent. */
struct selection static_select(const struct bytes conditions[CONDITION_COUNT],
			       const struct file *file);
