/* The search for a room's history, against a model of the log. */
#include "cluster/record.h"
#include "cluster/search.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/unit.h"

#define RECORDS 4000
#define NOW_NS (RECORDS * NS_PER_S)

static struct world {
	struct heap heap;
	uint32_t counts[RECORDS + 1]; /* of each record's messages; 0 if it is another room's */
	uint64_t unreadable;
	uint64_t bytes; /* that a search may fetch */
	size_t record_bytes;
	struct errand_past past;
	struct search search;
	unsigned rounds, requests;
} world;

static void fill_log(struct dice *dice, unsigned percent, uint32_t most_messages)
{
	for (unsigned i = 1; i <= RECORDS; i++)
		world.counts[i] =
			dice_chance(dice, percent) ? 1 + dice_roll(dice, most_messages) : 0;
	world.unreadable = 0;
	world.bytes = GIB;
}

/* Record N was stored at second N. */
static void answer(struct step *range)
{
	uint64_t record = range->first;
	struct list batches;
	struct batch *batch;

	while (record <= range->last && !world.counts[record])
		record++;
	if (record > range->last) {
		search_found_none(&world.search, range);
		return;
	}
	if (record == world.unreadable) {
		assert_true(search_found(&world.search, range, record, NULL));
		return;
	}
	batch = batch_new(&world.heap, bytes_of_text("room"), bytes_of_text("ada"), 0);
	world.record_bytes = heap_size_of(batch);
	batch->count = world.counts[record];
	batch->first.sequence = record_position(0, record).sequence - batch->count + 1;
	batch->time_ns = record * NS_PER_S;
	list_init(&batches);
	list_append(&batches, &batch->in_room);
	assert_true(search_found(&world.search, range, record, &batches));
}

static void search_for(uint64_t after, uint64_t messages, uint64_t age_s)
{
	heap_init(&world.heap);
	world.rounds = world.requests = 0;
	world.past = (struct errand_past){ .after = record_position(0, after).sequence,
					   .messages = messages,
					   .bytes = world.bytes,
					   .age_ns = age_s * NS_PER_S };
	list_init(&world.past.batches);
	assert_true(search_start(&world.search, &world.past, RECORDS, &world.heap));
	for (; !search_is_done(&world.search); world.rounds++) {
		struct step *ranges[SEARCH_RANGES_MAX];
		size_t count = search_next_ranges(&world.search, ranges, ARRAY_SIZE(ranges));

		assert_in_range(count, 1, ARRAY_SIZE(ranges));
		world.requests += count;
		for (size_t i = 0; i < count; i++)
			answer(ranges[i]);
		search_take_due(&world.search, NOW_NS);
	}
}

/* Checks that it has all of the room from where it says, and returns how many messages that is. */
static uint64_t take_answer(void)
{
	uint64_t messages = 0;

	for (uint64_t record = record_through(world.past.after) + 1; record <= RECORDS; record++) {
		struct batch *batch = list_first(&world.past.batches, struct batch, in_room);

		if (!world.counts[record])
			continue;
		assert_non_null(batch);
		assert_int_equal(batch_last_sequence(batch), record_position(0, record).sequence);
		messages += batch->count;
		list_remove(&batch->in_room);
		batch_release(batch, &world.heap);
	}
	assert_true(list_is_empty(&world.past.batches));
	assert_int_equal(world.heap.used_bytes, 0);
	heap_destroy(&world.heap);
	return messages;
}

static void it_finds_the_newest_with_no_hole_and_no_more_than_it_needs(void **state UNUSED)
{
	for (uint32_t seed = 0; seed < 300; seed++) {
		struct dice dice = dice_seeded(seed);
		uint64_t after = dice_roll(&dice, RECORDS), wanted = dice_roll(&dice, 600), found;

		fill_log(&dice, dice_chance(&dice, 50) ? 100 : dice_roll(&dice, 30), 4);
		search_for(after, wanted, RECORDS);
		found = take_answer();
		assert_true(found <= wanted + 4);
		assert_true(found > wanted || record_through(world.past.after) == after);
	}
}

static void a_long_history_takes_few_round_trips_and_a_short_one_few_requests(void **state UNUSED)
{
	struct dice dice = dice_seeded(1);

	fill_log(&dice, 100, 1);
	search_for(0, RECORDS, RECORDS);
	assert_int_equal(take_answer(), RECORDS);
	assert_true(world.past.is_all);
	assert_in_range(world.rounds, 1, RECORDS / 20);

	search_for(0, 5, RECORDS);
	assert_int_equal(take_answer(), 6);
	assert_false(world.past.is_all);
	assert_in_range(world.requests, 6, 30);
}

static void it_stops_at_what_is_too_old_unreadable_or_gone(void **state UNUSED)
{
	struct dice dice = dice_seeded(2);

	fill_log(&dice, 100, 1);
	search_for(0, RECORDS, 10);
	assert_int_equal(take_answer(), 12);
	assert_true(world.past.is_all);

	search_for(100, RECORDS, RECORDS);
	search_keep_from(&world.search, RECORDS - 6);
	assert_int_equal(take_answer(), 7);
	assert_true(world.past.is_all);

	world.unreadable = RECORDS - 3;
	search_for(0, RECORDS, RECORDS);
	assert_int_equal(take_answer(), 3);
	assert_true(world.past.is_all);
}

static void it_stops_at_the_record_that_passes_its_bytes(void **state UNUSED)
{
	struct dice dice = dice_seeded(3);

	fill_log(&dice, 100, 1);
	search_for(0, 0, RECORDS);
	take_answer();
	for (unsigned short_by = 0; short_by <= 1; short_by++) {
		world.bytes = 10 * world.record_bytes - short_by;
		search_for(0, RECORDS, RECORDS);
		assert_int_equal(take_answer(), 11 - short_by);
		assert_true(world.past.is_all);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_finds_the_newest_with_no_hole_and_no_more_than_it_needs),
		cmocka_unit_test(a_long_history_takes_few_round_trips_and_a_short_one_few_requests),
		cmocka_unit_test(it_stops_at_what_is_too_old_unreadable_or_gone),
		cmocka_unit_test(it_stops_at_the_record_that_passes_its_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
