/* Publishing. A session's consecutive messages to one room gather in a draft, which is ordered as
 * one batch when the session does anything else, or at the end of the turn. */
#pragma once

#include "core/session.h"

/* Borrowed for the call. */
struct publication {
	struct bytes room;
	struct bytes message;
	uint32_t tag; /* the codec's own; it comes back in the receipt */
	bool is_last_value; /* also keep it as the room's last value */
	uint64_t lifetime_ns; /* of a last value; 0 is for ever */
};

/* Ask before each publish. On false, take no more of the session's input until its transport's
 * resume() is called. */
bool publish_has_credit(struct session *session);

/* The outcome, a refusal included, goes to the codec's published(), now or later. */
void publish(struct session *session, const struct publication *publication);

/* Orders the worker's draft, if there is one, and gives its receipt. */
void publish_commit(struct shard *shard);
