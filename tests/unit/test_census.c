/* The operator's pages of rooms and sessions: each is bounded, and together they are exact. */
#include <stdio.h>
#include <stdlib.h>

#include "core/census.h"
#include "core/room.h"
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"

#define MANY 1000000
#define WORKERS 2
/* The last step of a page of rooms takes a whole hash chain. */
#define CHAIN_MAX 16

/* Bare sessions, in pools like a transport's. */
struct crowd {
	struct rig *rig;
	struct pool pools[WORKERS];
};

static struct endpoint no_address(struct session *session UNUSED)
{
	return (struct endpoint){ 0 };
}

static void ignore(struct session *session UNUSED)
{
}

static struct session *arrive(struct crowd *crowd, unsigned worker)
{
	static const struct transport transport = { .flush = ignore, .resume = ignore };
	static const struct codec codec = { 0 };
	struct session *session = pool_take(&crowd->pools[worker]);

	assert_true(session_open(session, rig_shard(crowd->rig, worker), &transport, &codec,
				 crowd->rig->listeners, true));
	return session;
}

static void depart(struct crowd *crowd, unsigned worker, uint32_t slot)
{
	struct session *session = pool_at(&crowd->pools[worker], slot);

	if (!session->id)
		return;
	session_destroy(session);
	pool_give(&crowd->pools[worker], session);
}

/* Their ids run from 1 to MANY. The workers use different kinds of pool. */
static void gather(struct crowd *crowd, struct rig *rig)
{
	crowd->rig = rig;
	rig_start(rig, WORKERS);
	for (unsigned worker = 0; worker < WORKERS; worker++) {
		assert_int_equal(pool_init(&crowd->pools[worker], sizeof(struct session), MANY), 0);
		rig_shard(rig, worker)->session_pools[worker] =
			(struct session_pool){ &crowd->pools[worker], 0, no_address };
		for (unsigned i = 0; i < MANY / WORKERS; i++)
			arrive(crowd, worker);
	}
}

static void disperse(struct crowd *crowd)
{
	for (unsigned worker = 0; worker < WORKERS; worker++) {
		for (uint32_t slot = 0; slot < crowd->pools[worker].touched; slot++)
			depart(crowd, worker, slot);
		pool_destroy(&crowd->pools[worker]);
	}
}

/* Between pages, sessions leave, others take their slots, and a review turns the shard's list. */
static void churn(struct crowd *crowd, unsigned *seed, uint8_t *has_left)
{
	unsigned worker = (unsigned)rand_r(seed) % WORKERS;
	uint32_t slot = (uint32_t)rand_r(seed) % (MANY / WORKERS);
	struct list *sessions = &rig_shard(crowd->rig, worker)->sessions;

	has_left[((struct session *)pool_at(&crowd->pools[worker], slot))->id] = true;
	depart(crowd, worker, slot);
	arrive(crowd, worker);
	list_move_to_end(sessions, sessions->next);
}

static void a_million_sessions_are_each_on_one_small_page(void **state)
{
	static uint8_t times_seen[2 * MANY], has_left[2 * MANY];
	struct session_page page = { 0 };
	unsigned seed = 1, pages = 0;
	struct crowd crowd;

	gather(&crowd, *state);
	for (; page.cursor != CENSUS_END; pages++) {
		census_sessions(rig_shard(*state, (unsigned)census_worker_at(page.cursor)), &page);
		assert_in_range(page.steps, 0, CENSUS_STEPS);
		assert_in_range(page.count, 0, CENSUS_ENTRIES);
		for (unsigned i = 0; i < page.count; i++)
			assert_int_equal(++times_seen[page.entries[i].member.id], 1);
		churn(&crowd, &seed, has_left);
	}
	assert_in_range(pages, MANY / CENSUS_ENTRIES, MANY / CENSUS_ENTRIES + 2 * WORKERS);
	for (unsigned id = 1; id <= MANY; id++)
		assert_true(times_seen[id] || has_left[id]);
	disperse(&crowd);
}

static void a_search_through_empty_slots_is_paged_too(void **state)
{
	struct session_page page = { .cursor = census_cursor_at(1) };
	unsigned pages = 0;
	struct crowd crowd;

	gather(&crowd, *state);
	for (uint32_t slot = 0; slot < MANY / WORKERS - 2; slot++)
		depart(&crowd, 1, slot);
	for (; !page.count; pages++) {
		census_kick(rig_shard(*state, 1), &page, MANY);
		assert_in_range(page.steps, 1, CENSUS_STEPS);
	}
	assert_int_equal(pages, howmany(MANY / WORKERS, CENSUS_STEPS));
	assert_int_equal(page.entries->member.id, MANY);
	assert_int_equal(rig_count((struct rig *)*state, closed_kicked), 1);
	disperse(&crowd);
}

/* A room's name is its number. A count of members keeps it, at no further cost. */
static void set_room(struct rig *rig, uint32_t number, bool exists)
{
	struct bytes name = bytes_of(&number, sizeof(number));
	struct room_lock lock = room_lock(rig->hub->shards[0], name);

	assert_int_equal(room_ensure(&lock, name), REFUSAL_NONE);
	lock.room->member_count = exists;
	room_unlock(&lock);
}

static void take_rooms(struct rig *rig, struct room_page *page, uint8_t *times_seen)
{
	census_rooms(rig->hub->shards[0], page);
	assert_in_range(page->steps, 0, CENSUS_STEPS + CHAIN_MAX);
	assert_in_range(page->count, 0, CENSUS_ENTRIES + CHAIN_MAX);
	for (unsigned i = 0; i < page->count; i++) {
		uint32_t number;

		memcpy(&number, page->entries[i].name, sizeof(number));
		assert_int_equal(++times_seen[number], 1);
	}
}

static void a_million_rooms_are_each_on_one_small_page(void **state)
{
	static uint8_t times_seen[MANY];
	struct room_page page = { 0 };

	rig_start(*state, 1);
	for (uint32_t number = 0; number < MANY; number++)
		set_room(*state, number, true);
	while (page.cursor != CENSUS_END)
		take_rooms(*state, &page, times_seen);
	assert_null(memchr(times_seen, 0, MANY));
}

struct item {
	struct table_node node;
	unsigned times_seen;
};

static void note_item(void *context UNUSED, struct table_node *node)
{
	container_of(node, struct item, node)->times_seen++;
}

/* The first STAYING items stay, while the table swings between their number and ITEMS. */
static void a_walk_is_exact_while_its_table_grows_and_shrinks(void **state)
{
	enum {
		STAYING = 100,
		ITEMS = 4000,
		ROUNDS = 50
	};
	static struct item items[ITEMS];
	unsigned seed = 1, count = 0, mid_resize = 0;
	struct table table = { 0 };
	struct heap *heap;

	rig_start(*state, 1);
	heap = &rig_shard(*state, 0)->heap;
	for (unsigned round = 0; round < ROUNDS; round++) {
		for (uint64_t cursor = 0; cursor < TABLE_WALK_END;) {
			unsigned wanted = STAYING + ((ITEMS - STAYING) >> rand_r(&seed) % 8);

			for (; count < wanted; count++)
				table_insert(&table, heap, &items[count].node,
					     (uint64_t)rand_r(&seed));
			while (count > wanted)
				table_remove(&table, heap, &items[--count].node);
			for (unsigned i = 0; i < 20 && cursor < TABLE_WALK_END; i++)
				cursor = table_walk(&table, cursor, note_item, NULL);
			mid_resize += table.unmoved != 0;
		}
		for (unsigned i = 0; i < STAYING; i++)
			assert_int_equal(items[i].times_seen, round + 1);
	}
	assert_true(mid_resize > ROUNDS);
}

static void a_large_room_shows_only_its_first_members(void **state)
{
	struct room_detail detail;

	rig_start(*state, WORKERS);
	for (unsigned i = 0; i <= CENSUS_ENTRIES; i++)
		probe_member(*state, i % WORKERS, "r");
	assert_true(census_room(rig_shard(*state, 0), bytes_of_text("r"), &detail));
	assert_int_equal(detail.room.members, CENSUS_ENTRIES + 1);
	assert_int_equal(detail.count, CENSUS_ENTRIES);
	assert_int_equal(detail.members[CENSUS_ENTRIES - 1].id, CENSUS_ENTRIES);
	assert_false(census_room(rig_shard(*state, 0), bytes_of_text("other"), &detail));
}

static void an_operator_cannot_bury_a_stalled_worker(void **state)
{
	struct bytes room = bytes_of_text("r"), message = bytes_of_text(probe_filler(60000));
	struct rig *rig = *state;
	unsigned taken = 0;

	rig_start(rig, WORKERS);
	probe_member(rig, 1, "r");
	while (taken < 1000 && !publish_as_operator(rig_shard(rig, 0), room, message).refusal)
		taken++;
	assert_in_range(taken * message.len, 8 * MIB, 17 * MIB);
	rig_settle(rig);
	assert_int_equal(publish_as_operator(rig_shard(rig, 0), room, message).first.sequence,
			 taken + 1);
	rig_settle(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_million_sessions_are_each_on_one_small_page),
		rig_test(a_search_through_empty_slots_is_paged_too),
		rig_test(a_million_rooms_are_each_on_one_small_page),
		rig_test(a_walk_is_exact_while_its_table_grows_and_shrinks),
		rig_test(a_large_room_shows_only_its_first_members),
		rig_test(an_operator_cannot_bury_a_stalled_worker),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
