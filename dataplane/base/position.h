/* A message's place in a room, and the opaque, URL-safe token that stands for it. */
#pragma once

#include "base/bytes.h"

/* Sequences start at 1, so 0 is the place before the first message. */
struct position {
	uint64_t epoch; /* names one life of one room */
	uint64_t sequence;
};

struct position_text {
	char text[sizeof("ffffffffffffffff-18446744073709551615")];
};

struct position_text position_text(struct position position);
/* Takes only what position_text() gives. Returns 0 or -EINVAL. */
int position_parse(struct bytes text, struct position *position);
