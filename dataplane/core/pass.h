/* A pass: what a token says, once its signature is verified. It holds no pointer, so a copy of its
 * pass_size() bytes is a pass too. */
#pragma once

#include <jansson.h>

#include "base/bytes.h"
#include "base/heap.h"
#include "core/refusal.h"
#include "core/settings.h"

enum right {
	RIGHT_JOIN, /* and to see a room's history, members and last value, and that it exists */
	RIGHT_PUBLISH, /* and to set and clear its last value */
	RIGHTS,
};

struct pass {
	uint64_t key_id; /* of the key that verified it */
	int64_t not_before_s, expires_s; /* since 1970; the extremes where the token has none */
	uint16_t globs_len[RIGHTS];
	uint8_t name_len;
	uint8_t data[]; /* the name, and then each right's globs, with a zero after every one */
};

/* `claims` came from at most TOKEN_BYTES_MAX. Gives a pass to be freed with heap_free(). */
enum refusal pass_from_claims(struct heap *heap, const json_t *claims, struct pass **made);

bool pass_grants(const struct pass *pass, enum right right, struct bytes room);
/* Whether one of its globs lets it join every room that the pattern could ever match. */
bool pass_grants_pattern(const struct pass *pass, struct bytes pattern);

static inline struct bytes pass_name(const struct pass *pass)
{
	return bytes_of(pass->data, pass->name_len);
}

static inline size_t pass_size(const struct pass *pass)
{
	return sizeof(*pass) + pass->name_len + pass->globs_len[RIGHT_JOIN] +
	       pass->globs_len[RIGHT_PUBLISH];
}
