/* An operator's view of all the rooms and sessions, a page at a time.
 *
 * A page is a small and bounded piece of work, however many there are. A cursor is a number that
 * starts at 0, and nothing is kept for it, so a listing can be abandoned. Whatever exists from the
 * first page to the last is on exactly one. A page may be empty without being the last.
 *
 * Threading: a worker calls these between two turns. A page holds copies, for any thread to read.
 */
#pragma once

#include "core/shard.h"

#define CENSUS_END UINT64_MAX
/* A page ends at this many entries, or once it has looked at this many places. */
#define CENSUS_ENTRIES 256
#define CENSUS_STEPS 2048

struct census_member {
	uint64_t id;
	bool is_vouched;
	uint8_t name_len;
	uint8_t name[MEMBER_NAME_MAX];
};

struct census_session {
	struct census_member member;
	struct endpoint client;
	uint64_t memory_bytes;
	uint32_t rooms, backlog_bytes;
	uint8_t listener; /* its index */
	bool is_closing;
};

struct session_page {
	uint64_t cursor; /* where it starts, and afterwards where the next does, or CENSUS_END */
	struct bytes room; /* if not empty, only its members count */
	unsigned count, steps;
	struct census_session entries[CENSUS_ENTRIES];
};

struct census_room {
	struct position newest;
	uint64_t history_messages;
	uint32_t members;
	bool is_shared; /* then the rest is only what this node holds, with no last value */
	bool has_last_value;
	uint32_t last_value_bytes;
	uint16_t name_len;
	uint8_t name[ROOM_NAME_MAX];
};

struct room_page {
	uint64_t cursor;
	unsigned count, steps;
	/* It ends only between two hash chains, and none comes near the length that is spare. */
	struct census_room entries[2 * CENSUS_ENTRIES];
};

struct room_detail {
	struct census_room room;
	struct room_policy policy;
	uint32_t pattern_members;
	unsigned count;
	struct census_member members[CENSUS_ENTRIES]; /* the earliest */
};

/* The cursor of a worker's first page of sessions, and the worker that must fill a page. */
uint64_t census_cursor_at(unsigned worker);
uint64_t census_worker_at(uint64_t cursor);
unsigned census_worker_of(const struct hub *hub, uint64_t session_id);

void census_sessions(struct shard *shard, struct session_page *page);
/* Searches a page's worth of this worker's sessions and moves the cursor on. If it finds that one,
 * it makes it the page's only entry and closes it. */
void census_kick(struct shard *shard, struct session_page *page, uint64_t session_id);

/* Any worker can make these calls. Redis's shard channels are left out. */
void census_rooms(struct shard *shard, struct room_page *page);
/* Returns whether the room exists. */
bool census_room(struct shard *shard, struct bytes name, struct room_detail *detail);
