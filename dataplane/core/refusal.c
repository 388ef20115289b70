#include "core/refusal.h"

#include "base/log.h"
#include "core/shard.h"

#define DRAINING "the server is draining; try again"

static const struct {
	enum counter counter;
	const char *text;
} refusals[] = {
	[REFUSAL_DENIED] = { COUNTER_refused_denied,
			     "this client may not use rooms without a token (auth.anonymous)" },
	[REFUSAL_BAD_ROOM] = { COUNTER_refused_bad_request, "a room's name is 1 to 256 bytes" },
	[REFUSAL_BAD_NAME] = { COUNTER_refused_bad_request,
			       "a name is 1 to 64 bytes of printable text with no space" },
	[REFUSAL_ALREADY_MEMBER] = { COUNTER_refused_bad_request, "already a member of that room" },
	[REFUSAL_NOT_MEMBER] = { COUNTER_refused_bad_request, "not a member of that room" },
	[REFUSAL_TOO_LARGE] = { COUNTER_refused_too_large,
				"the message is too large (limits.message)" },
	[REFUSAL_TOO_MANY_ROOMS] = { COUNTER_refused_limit,
				     "the server has too many rooms (limits.rooms)" },
	[REFUSAL_TOO_MANY_PATTERNS] = { COUNTER_refused_limit,
					"the server has too many patterns (limits.patterns)" },
	[REFUSAL_TOO_MANY_JOINS] = { COUNTER_refused_limit,
				     "this session is in too many rooms (limits.session_rooms)" },
	[REFUSAL_WORKER_FULL] = { COUNTER_refused_limit,
				  "the server has too many members (limits.memberships)" },
	[REFUSAL_LAST_VALUES_FULL] = { COUNTER_refused_limit,
				       "no memory is left for last values (history.last_memory)" },
	[REFUSAL_SERVER_FULL] = { COUNTER_sessions_refused,
				  "the server is full (limits.connections)" },
	[REFUSAL_SOURCE_FULL] = { COUNTER_refused_source_full,
				  "this address has too many connections "
				  "(limits.source_connections)" },
	/* The screen has counted these two. */
	[REFUSAL_SOURCE_DENIED] = { .text = "this address is denied by the filter" },
	[REFUSAL_SOURCE_RATE] = { .text = "this address is over its rate (filter.rate); try again "
					  "in a second" },
	[REFUSAL_DRAINING] = { COUNTER_refused_draining, DRAINING },
	[REFUSAL_PUBLISH_RATE] = { COUNTER_refused_publish_rate,
				   "this address is publishing too fast (limits.publish_rate)" },
	[REFUSAL_NO_MEMORY] = { COUNTER_refused_limit, "the server is out of memory" },
	[REFUSAL_MAY_NOT_JOIN] = { COUNTER_refused_forbidden,
				   "the token's join list does not cover that" },
	[REFUSAL_MAY_NOT_PUBLISH] = { COUNTER_refused_forbidden,
				      "the token's publish list does not cover that" },
	[REFUSAL_NAME_FIXED] = { COUNTER_refused_forbidden,
				 "the token's sub is this session's name" },
	[REFUSAL_BANNED] = { COUNTER_refused_banned, "that name is banned" },
	[REFUSAL_BUSY] = { COUNTER_refused_busy, "too many tokens came at once; try again" },
	[REFUSAL_CLUSTER_QUEUE] = { COUNTER_refused_cluster, "too many publishes are waiting for "
							     "NATS (cluster.queue); try again" },
	[REFUSAL_CLUSTER_DOWN] = { COUNTER_refused_cluster,
				   "the room is shared, and NATS did not take the request in time "
				   "(cluster.wait); try again" },
	[REFUSAL_CLUSTER_UNSURE] = { COUNTER_refused_cluster,
				     "NATS did not answer in time (cluster.wait), so this may or "
				     "may not have been done" },
	[REFUSAL_CLUSTER_TOO_LARGE] = { COUNTER_refused_too_large,
					"the message is too large for NATS (its max_payload)" },
	[REFUSAL_CLUSTER_FULL] = { COUNTER_refused_cluster,
				   "NATS refused to store it; the server's log says why" },
	[REFUSAL_CLUSTER_VALUES_FULL] = { COUNTER_refused_cluster,
					  "the message was published, but NATS has no room to keep "
					  "it as the last value (cluster.last_storage)" },
	[REFUSAL_CLUSTER_TOO_MANY] = { COUNTER_refused_cluster, "too many shared rooms match to be "
								"listed; narrow the pattern" },
	[REFUSAL_NO_KEYS] = { COUNTER_refused_token, "this server takes no tokens (auth.key_file); "
						     "auth.anonymous decides who may use rooms" },
	[REFUSAL_TOKEN_MALFORMED] = { COUNTER_refused_token,
				      "a token is a signed JWT of at most 8192 bytes" },
	[REFUSAL_TOKEN_SIGNATURE] = { COUNTER_refused_token,
				      "the token is not signed with a key of this server, by that "
				      "key's algorithm (auth.key_file)" },
	[REFUSAL_TOKEN_SUBJECT] = { COUNTER_refused_token,
				    "a token's sub is 1 to 64 bytes of printable text with no "
				    "space, and is not ~NAME or guest-NUMBER" },
	[REFUSAL_TOKEN_CLAIMS] = { COUNTER_refused_token,
				   "a token's exp and nbf are numbers, and its join and publish "
				   "are lists of globs of 1 to 256 bytes" },
	[REFUSAL_TOKEN_EARLY] = { COUNTER_refused_token, "the token is not valid yet (nbf)" },
	[REFUSAL_TOKEN_EXPIRED] = { COUNTER_refused_token, "the token has expired" },
	[REFUSAL_TOKEN_OTHER_NAME] = { COUNTER_refused_token,
				       "a new token must have the same sub as the session's" },
};

static const char *const close_reasons[] = {
	[CLOSE_REQUESTED] = "closed at the client's request",
	[CLOSE_IDLE] = "silent for too long",
	[CLOSE_SLOW] = "too slow: unsent messages reached limits.backlog",
	[CLOSE_MEMORY] = "the server is short of memory (limits.memory)",
	[CLOSE_PROTOCOL] = "the client broke the protocol",
	[CLOSE_SHUTDOWN] = "the server is stopping",
	[CLOSE_DRAINED] = DRAINING,
	[CLOSE_UPGRADE] = "the server is being upgraded; try again now",
	[CLOSE_GAP] = "gap: this node missed messages of shared rooms; resume to learn which",
	[CLOSE_NO_TOKEN] = "no token was shown in time (limits.auth_time)",
	[CLOSE_STALLED] = "a request took too long to arrive (limits.request_time)",
	[CLOSE_TOKEN_EXPIRED] = "the token has expired; try again with a new one",
	[CLOSE_KEY_WITHDRAWN] = "the token's key was withdrawn; try again with a new token",
	[CLOSE_RIGHTS_LOST] =
		"the new token does not grant a room that was joined; do not try again",
	[CLOSE_BANNED] = "this name is banned; do not try again",
	[CLOSE_KICKED] = "an operator ended this session",
};

enum refusal refuse(struct shard *shard, enum refusal refusal)
{
	if (refusal && refusal != REFUSAL_NOT_YET) {
		counter_add(&shard->counters, refusals[refusal].counter, 1);
		log_debug("refused: %s", refusals[refusal].text);
	}
	return refusal;
}

bool refusal_is_of_token(enum refusal refusal)
{
	return refusal && refusals[refusal].counter == COUNTER_refused_token;
}

bool refusal_is_of_rights(enum refusal refusal)
{
	return refusal && refusals[refusal].counter == COUNTER_refused_forbidden;
}

const char *refusal_text(enum refusal refusal)
{
	return refusals[refusal].text;
}

const char *close_reason_text(enum close_reason reason)
{
	return close_reasons[reason];
}
