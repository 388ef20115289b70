/* Membership: joining and leaving rooms and patterns. */
#pragma once

#include "core/session.h"
#include "core/space.h"

enum join_after {
	AFTER_NOW,
	AFTER_POSITION,
	AFTER_LAST_VALUE,
	AFTER_RECENT, /* as many of the newest messages as there are, and as a backlog holds */
};

/* Notices grow with the square of a room's size, so members say how much they care. */
enum presence {
	PRESENCE_NONE,
	PRESENCE_SMALL_ROOM, /* while the room has at most SMALL_ROOM_MEMBERS */
	PRESENCE_ALWAYS,
};

#define SMALL_ROOM_MEMBERS 100

struct join_request {
	struct bytes room; /* or a glob */
	bool is_pattern; /* a pattern has live messages only, all of them, and no presence */
	bool is_channel; /* the name is in SPACE_CHANNELS */
	bool skips_own; /* leave out the live messages that this session publishes */
	enum delivery delivery;
	enum presence presence;
	enum join_after after;
	struct position position; /* for AFTER_POSITION */
	uint64_t recent; /* for AFTER_RECENT: the most messages to replay */
	uint32_t tag; /* the codec's own; it comes back in the admission */
};

static inline enum space join_space(const struct join_request *request)
{
	if (request->is_pattern)
		return SPACE_PATTERNS;
	return request->is_channel ? SPACE_CHANNELS : SPACE_ROOMS;
}

struct member {
	struct session *session;
	uint64_t first_ticket; /* what the room ordered before this is not for the member */
	struct latest *latest; /* for DELIVERY_LATEST only */
	uint32_t seat; /* its index in the audience */
	uint8_t presence; /* enum presence */
	bool skips_own;
	struct audience *audience;
	struct list in_session;

	/* Under the room's lock, for any worker to read. */
	struct list in_room;
};

/* On success the codec's joined() is called, and any replay is queued behind what it writes. */
enum refusal member_join(struct session *session, const struct join_request *request);
/* For a request of several joins: asks now whatever this one will ask of the cluster. */
void member_prepare_join(struct session *session, const struct join_request *request);
/* Whatever was published before this call is queued first. */
enum refusal member_leave(struct session *session, struct bytes room, enum space space);
void member_leave_all(struct session *session);

/* NULL if the session is not a member. */
struct member *member_find(struct session *session, struct bytes room, enum space space);
struct bytes member_room(const struct member *member);
enum space member_space(const struct member *member);

/* Announces the session's new name in each of its rooms. That takes each room's lock, so no worker
 * is still reading the `old` one afterwards. */
void member_rename_all(struct session *session, const struct name *old);
