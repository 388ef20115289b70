/* Why the core turns a request down, and why it ends a session. Each codec puts these in its own
 * protocol's terms. */
#pragma once

#include <stdbool.h>

struct shard;

enum refusal {
	REFUSAL_NONE,
	REFUSAL_DENIED,
	REFUSAL_BAD_ROOM,
	REFUSAL_BAD_NAME,
	REFUSAL_ALREADY_MEMBER,
	REFUSAL_NOT_MEMBER,
	REFUSAL_TOO_LARGE,
	REFUSAL_TOO_MANY_ROOMS,
	REFUSAL_TOO_MANY_PATTERNS,
	REFUSAL_TOO_MANY_JOINS,
	REFUSAL_WORKER_FULL,
	REFUSAL_LAST_VALUES_FULL,
	REFUSAL_SERVER_FULL,
	REFUSAL_SOURCE_FULL,
	REFUSAL_SOURCE_DENIED,
	REFUSAL_SOURCE_RATE,
	REFUSAL_DRAINING,
	REFUSAL_PUBLISH_RATE,
	REFUSAL_NO_MEMORY,
	REFUSAL_MAY_NOT_JOIN,
	REFUSAL_MAY_NOT_PUBLISH,
	REFUSAL_NAME_FIXED,
	REFUSAL_BANNED,
	REFUSAL_BUSY,
	REFUSAL_NOT_YET, /* no refusal, and never shown: see core/dossier.h */
	REFUSAL_CLUSTER_QUEUE,
	REFUSAL_CLUSTER_DOWN, /* nothing was done */
	REFUSAL_CLUSTER_UNSURE, /* it may have been done */
	REFUSAL_CLUSTER_TOO_LARGE,
	REFUSAL_CLUSTER_FULL,
	REFUSAL_CLUSTER_VALUES_FULL,
	REFUSAL_CLUSTER_TOO_MANY, /* rooms, to list them all */
	/* Of a token itself: see refusal_is_of_token(). */
	REFUSAL_NO_KEYS,
	REFUSAL_TOKEN_MALFORMED,
	REFUSAL_TOKEN_SIGNATURE,
	REFUSAL_TOKEN_SUBJECT,
	REFUSAL_TOKEN_CLAIMS,
	REFUSAL_TOKEN_EARLY,
	REFUSAL_TOKEN_EXPIRED,
	REFUSAL_TOKEN_OTHER_NAME,
};

enum close_reason {
	CLOSE_REQUESTED, /* by the client */
	CLOSE_IDLE,
	CLOSE_SLOW,
	CLOSE_MEMORY,
	CLOSE_PROTOCOL,
	CLOSE_SHUTDOWN,
	CLOSE_DRAINED,
	CLOSE_UPGRADE,
	CLOSE_GAP, /* it may have missed messages of a shared room */
	CLOSE_NO_TOKEN, /* at limits.auth_time */
	CLOSE_STALLED, /* in the middle of a request */
	CLOSE_TOKEN_EXPIRED, /* after these two, try again with a new token */
	CLOSE_KEY_WITHDRAWN,
	CLOSE_RIGHTS_LOST, /* after these three, do not try again */
	CLOSE_BANNED,
	CLOSE_KICKED,
};

/* Whether the server is ending every session, through no fault of theirs. */
static inline bool close_reason_is_departure(enum close_reason reason)
{
	return reason == CLOSE_SHUTDOWN || reason == CLOSE_DRAINED || reason == CLOSE_UPGRADE;
}

/* Counts a refusal and returns it. The core counts its own; REFUSAL_NONE counts nothing. */
enum refusal refuse(struct shard *shard, enum refusal refusal);

/* Whether the token was no good, so that only another could help. */
bool refusal_is_of_token(enum refusal refusal);
/* Whether the session's token does not grant the request. */
bool refusal_is_of_rights(enum refusal refusal);

/* A sentence for the client, which names the setting that decides, if one does. */
const char *refusal_text(enum refusal refusal);
const char *close_reason_text(enum close_reason reason);
