/* What the core has to say to a peer, put as frames. */
#pragma once

#include "proto/datagram/peer.h"

/* The tags of a peer's publishes. */
enum {
	TAG_ANSWERED,
	TAG_LOOSE,
};

extern const struct codec answers_codec;

void answers_refuse(struct peer *peer, enum wire_refusal code, const char *text);
/* For a refusal of the core's. REFUSAL_NOT_YET gets no answer. */
void answers_pass_on(struct peer *peer, enum refusal refusal);
void answers_left(struct peer *peer);
void answers_done(struct peer *peer, uint32_t number);
/* The part of the answer to GET_LAST that comes before DONE. */
void answers_last_value(struct peer *peer, const struct batch *value);

struct wire_close answers_close(enum close_reason reason);
