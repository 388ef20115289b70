#include "core/census.h"

#include "core/history.h"
#include "core/last_value.h"

/* A cursor is a part above a place in that part. For rooms, the part is a stripe. For sessions, it
 * is one worker's pool of one kind. */
#define PLACE_BITS 32

static uint64_t start_of(uint64_t part)
{
	return part << PLACE_BITS;
}

static uint64_t part_at(uint64_t cursor)
{
	return cursor >> PLACE_BITS;
}

uint64_t census_cursor_at(unsigned worker)
{
	return start_of((uint64_t)worker * SESSION_KINDS);
}

uint64_t census_worker_at(uint64_t cursor)
{
	return part_at(cursor) / SESSION_KINDS;
}

unsigned census_worker_of(const struct hub *hub, uint64_t session_id)
{
	return (unsigned)((session_id - 1) % hub->shard_count);
}

static void note_member(struct census_member *member, const struct session *session)
{
	const struct name *name = session->name;
	uint8_t spare[MEMBER_NAME_MAX];
	struct bytes text = name_text(name, session->id, spare);

	member->id = session->id;
	member->is_vouched = name_is_vouched(name);
	member->name_len = (uint8_t)text.len;
	bytes_copy(member->name, text);
}

static const struct session_pool *pool_for(const struct shard *shard, uint64_t cursor)
{
	return &shard->session_pools[part_at(cursor) % SESSION_KINDS];
}

/* Leaves the cursor just past the session, in the same part. NULL when the page is over. */
static struct session *next_session(struct shard *shard, struct session_page *page)
{
	while (census_worker_at(page->cursor) == shard->index && page->steps < CENSUS_STEPS) {
		const struct session_pool *sessions = pool_for(shard, page->cursor);
		uint32_t slot = (uint32_t)page->cursor;
		struct session *session;

		if (!sessions->pool || slot >= sessions->pool->touched) {
			page->cursor = start_of(part_at(page->cursor) + 1);
			continue;
		}
		session = (struct session *)((char *)pool_at(sessions->pool, slot) +
					     sessions->offset);
		page->cursor++;
		page->steps++;
		if (session->id)
			return session;
	}
	if (census_worker_at(page->cursor) >= shard->hub->shard_count)
		page->cursor = CENSUS_END;
	return NULL;
}

static void add_session(struct session_page *page, struct session *session)
{
	struct census_session *entry = &page->entries[page->count++];

	note_member(&entry->member, session);
	entry->client = pool_for(session->shard, page->cursor)->client_of(session);
	entry->memory_bytes = session->pinned;
	entry->rooms = session->member_count;
	entry->backlog_bytes = session->output.unsent;
	entry->listener = session->listener;
	entry->is_closing = session->state != SESSION_OPEN;
}

static bool is_wanted(struct session_page *page, struct session *session)
{
	if (!page->room.len)
		return true;
	page->steps += session->member_count;
	return member_find(session, page->room, SPACE_ROOMS) != NULL;
}

void census_sessions(struct shard *shard, struct session_page *page)
{
	struct session *session;

	page->count = page->steps = 0;
	while (page->count < CENSUS_ENTRIES && (session = next_session(shard, page)))
		if (is_wanted(page, session))
			add_session(page, session);
}

void census_kick(struct shard *shard, struct session_page *page, uint64_t session_id)
{
	struct session *session;

	page->count = page->steps = 0;
	do
		session = next_session(shard, page);
	while (session && session->id != session_id);
	if (!session)
		return;
	add_session(page, session);
	session_close(session, CLOSE_KICKED);
}

static void note_room(struct census_room *entry, const struct room *room)
{
	entry->newest = room->newest;
	entry->history_messages = history_length(room);
	entry->members = room->member_count;
	entry->is_shared = room->feed != NULL;
	entry->has_last_value = room->last_value != NULL;
	entry->last_value_bytes =
		room->last_value ? room->last_value->body_len - BATCH_LENGTH_BYTES : 0;
	entry->name_len = room->name_len;
	bytes_copy(entry->name, room_name(room));
}

static void add_room(void *context, struct table_node *node)
{
	const struct room *room = container_of(node, struct room, node);
	struct room_page *page = context;

	page->steps++;
	if (room->space == SPACE_ROOMS && page->count < ARRAY_SIZE(page->entries))
		note_room(&page->entries[page->count++], room);
}

static bool is_full(const struct room_page *page)
{
	return page->count >= CENSUS_ENTRIES || page->steps >= CENSUS_STEPS;
}

/* The end of one stripe's walk is the start of the next stripe. */
static void walk_stripe(struct shard *shard, struct room_page *page)
{
	uint64_t stripe = part_at(page->cursor), place = (uint32_t)page->cursor;
	struct room_lock lock = room_lock_stripe(shard, (unsigned)stripe);

	for (; place < TABLE_WALK_END && !is_full(page); page->steps++)
		place = table_walk(&lock.stripe->by_name, place, add_room, page);
	room_unlock(&lock);
	page->cursor = start_of(stripe) + place;
}

void census_rooms(struct shard *shard, struct room_page *page)
{
	page->count = page->steps = 0;
	while (part_at(page->cursor) < STRIPES && !is_full(page))
		walk_stripe(shard, page);
	if (part_at(page->cursor) >= STRIPES)
		page->cursor = CENSUS_END;
}

static void note_detail(struct room_detail *detail, const struct room *room)
{
	note_room(&detail->room, room);
	detail->policy = *room->policy;
	detail->pattern_members = room->patterns.members;
	detail->count = 0;
	list_for_each (node, &room->members) {
		if (detail->count == CENSUS_ENTRIES)
			break;
		note_member(&detail->members[detail->count++],
			    container_of(node, struct member, in_room)->session);
	}
}

bool census_room(struct shard *shard, struct bytes name, struct room_detail *detail)
{
	struct room_lock lock = room_lock(shard, name);
	bool exists = lock.room != NULL;

	if (exists) {
		history_expire(&lock);
		last_value_expire(&lock);
		interests_refresh(shard->hub->interests, name, &lock.room->patterns);
		note_detail(detail, lock.room);
	}
	room_unlock(&lock);
	return exists;
}
