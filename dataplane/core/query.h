/* Looking at rooms without joining them. Each call first orders what the session has published.
 * For a shared room it may give REFUSAL_NOT_YET: see core/dossier.h. */
#pragma once

#include "core/replay.h"
#include "core/session.h"
#include "core/space.h"

/* Runs under a room's lock: it must be quick, and must not call the core. */
typedef void query_visitor(void *context, struct bytes name, uint32_t members);

/* Visits the names of at most `max` members, this node's first and earliest first, and gives how
 * many there are. */
enum refusal query_members(struct session *session, struct bytes room, uint32_t max,
			   query_visitor *visit, void *context, uint32_t *total);

/* The same, with the id of each member's session, which its presence notices carry too. */
typedef void roster_visitor(void *context, struct bytes name, uint64_t session_id, bool is_vouched);
enum refusal query_roster(struct session *session, struct bytes room, uint32_t max,
			  roster_visitor *visit, void *context, uint32_t *total);

/* Visits at most `max` rooms that have members and that the session may join, in no order. */
enum refusal query_rooms(struct session *session, uint32_t max, query_visitor *visit,
			 void *context);

/* The same for all the rooms, or all the channels, that have members and match. A refusal may come
 * after some have been visited. */
enum refusal query_space(struct session *session, enum space space, struct bytes glob,
			 query_visitor *visit, void *context);
/* How many members a room or a channel has, on all workers and nodes. The caller checks the right
 * to ask, and goes on after REFUSAL_NOT_YET if it has more to count, so that all are asked at once.
 */
enum refusal query_member_count(struct session *session, enum space space, struct bytes name,
				uint32_t *count);

/* Queues the room's newest messages for the session, at most `count` and no more than its backlog
 * holds, and gives how many. */
enum refusal query_history(struct session *session, struct bytes room, uint64_t count,
			   uint64_t *queued);

struct past {
	struct replay replay; /* for the caller to release, after a refusal too */
	bool has_room;
	struct position newest;
	bool gap; /* some of what was asked for is gone; the replay is all that is left */
};

/* What a join with these options would replay; with no place to start from, all the history. */
enum refusal query_past(struct session *session, const struct join_request *options,
			struct past *past);

/* Gives a batch whose one message is the room's last value, for the caller to release, or NULL. */
enum refusal query_last_value(struct session *session, struct bytes room, struct batch **value);
/* For a request that clears several, and has the right to: asks now what this one will ask. */
void query_prepare_clear(struct session *session, struct bytes room);
/* Forgets the room's last value, and tells whether it had one. */
enum refusal query_clear_last_value(struct session *session, struct bytes room, bool *had_one);
