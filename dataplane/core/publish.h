/* Publishing. A session's consecutive messages to one room gather in a draft, which is ordered as
 * one batch when the session does anything else, or at the end of the turn. */
#pragma once

#include "core/errand.h"
#include "core/session.h"

/* A century, which can be added to any time without overflow. */
#define LIFETIME_LONGEST_MS (UINT64_C(100) * 365 * 24 * 3600 * 1000)

#define OPERATOR_NAME "operator"

/* Borrowed for the call. */
struct publication {
	struct bytes room;
	struct bytes message;
	enum space space; /* not SPACE_PATTERNS */
	uint32_t tag; /* the codec's own; it comes back in the receipt */
	bool is_last_value; /* also keep it as the room's last value */
	bool is_paid_for; /* by pace_charge_source(), and so not by the session */
	uint64_t lifetime_ns; /* of a last value; 0 is for ever */
};

/* With its header and names, a full draft makes a batch of 32 KiB. */
#define DRAFT_BYTES (32 * KIB - sizeof(struct batch) - ROOM_NAME_MAX - MEMBER_NAME_MAX)

struct batch_draft {
	struct session *session; /* NULL when there is no draft */
	enum space space;
	uint32_t tag;
	uint32_t count;
	size_t room_len, body_len;
	uint8_t room[ROOM_NAME_MAX];
	uint8_t body[DRAFT_BYTES];
};

/* The operator's latest message to a shared room. */
struct operator_store {
	const struct errand *errand; /* NULL once it is home */
	struct receipt receipt; /* REFUSAL_NOT_YET until then */
};

/* Ask before each publish; before a join, leave or rename, whose notices use credit too; and
 * before a query, since a costly one pauses its session (shard_spend()). It also keeps a session
 * within limits.publish_rate.
 * On false, take no more of the session's input until its transport's resume() is called. */
bool publish_has_credit(struct session *session);
/* For a publish that cannot wait. It pauses nothing. */
bool publish_is_over_rate(struct session *session);

/* The outcome, a refusal included, goes to the codec's published(), now or later. */
void publish(struct session *session, const struct publication *publication);

/* For a codec's own refusal of a publish, already counted: a receipt, behind the earlier ones. */
void publish_refuse(struct session *session, uint32_t tag, enum refusal refusal);

/* Between two turns: publishes with no session, as OPERATOR_NAME, whom no right or rate limits.
 * REFUSAL_BUSY means that some worker has yet to take too much of what came before. A shared
 * room gives REFUSAL_NOT_YET, and the receipt comes to the shard's `operator_store`. */
struct receipt publish_as_operator(struct shard *shard, struct bytes room, struct bytes message);

/* For core/dossier.c: an ERRAND_STORE has come home. */
void publish_note_stored(struct shard *shard, struct errand *errand);

/* Orders the worker's draft, if there is one, and gives its receipt. */
void publish_commit(struct shard *shard);
/* The same, if the draft is this session's. */
void publish_settle(struct session *session);
