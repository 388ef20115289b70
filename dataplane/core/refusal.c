#include "core/refusal.h"

#include "core/shard.h"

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
	[REFUSAL_NO_MEMORY] = { COUNTER_refused_limit, "the server is out of memory" },
};

static const char *const close_reasons[] = {
	[CLOSE_REQUESTED] = "closed at the client's request",
	[CLOSE_IDLE] = "silent for too long",
	[CLOSE_SLOW] = "too slow: unsent messages reached limits.backlog",
	[CLOSE_MEMORY] = "the server is short of memory (limits.memory)",
	[CLOSE_PROTOCOL] = "the client broke the protocol",
	[CLOSE_SHUTDOWN] = "the server is stopping",
	[CLOSE_STALLED] = "a request took too long to arrive (limits.request_time)",
};

enum refusal refuse(struct shard *shard, enum refusal refusal)
{
	if (refusal)
		counter_add(&shard->counters, refusals[refusal].counter, 1);
	return refusal;
}

const char *refusal_text(enum refusal refusal)
{
	return refusals[refusal].text;
}

const char *close_reason_text(enum close_reason reason)
{
	return close_reasons[reason];
}
