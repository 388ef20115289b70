#include "base/heap.h"
#include "base/pool.h"
#include "base/table.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/unit.h"

#define SLOTS 500

static size_t segment_count(const struct heap *heap)
{
	size_t count = 0;

	list_for_each (node, &heap->segments)
		count++;
	return count;
}

/* The first byte of each cache line is enough to show any overlap. */
static void stamp(uint8_t *block, uint8_t mark)
{
	for (size_t at = 0; at < heap_size_of(block); at += CACHE_LINE)
		block[at] = mark;
}

static bool has_stamp(const uint8_t *block, uint8_t mark)
{
	for (size_t at = 0; at < heap_size_of(block); at += CACHE_LINE)
		if (block[at] != mark)
			return false;
	return true;
}

static void blocks_never_overlap(void **state UNUSED)
{
	struct dice dice = dice_seeded(1);
	uint8_t *blocks[SLOTS] = { 0 };
	struct heap heap;

	heap_init(&heap);
	for (unsigned step = 0; step < 20000; step++) {
		unsigned slot = dice_roll(&dice, SLOTS);
		size_t size = dice_roll(&dice, 1U << dice_roll(&dice, step % 100 ? 18 : 25));

		assert_true(!blocks[slot] || has_stamp(blocks[slot], (uint8_t)slot));
		heap_free(&heap, blocks[slot]);
		blocks[slot] = heap_alloc(&heap, size);
		assert_int_equal((uintptr_t)blocks[slot] % CACHE_LINE, 0);
		assert_in_range(heap_size_of(blocks[slot]), size, MAX(2 * size, CACHE_LINE));
		stamp(blocks[slot], (uint8_t)slot);
	}
	for (unsigned slot = 0; slot < SLOTS; slot++)
		heap_free(&heap, blocks[slot]);
	assert_int_equal(heap.used_bytes, 0);
	heap_destroy(&heap);
}

static void a_spike_goes_back_to_the_system(void **state UNUSED)
{
	static void *blocks[100000];
	struct heap heap;

	heap_init(&heap);
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		blocks[i] = heap_alloc(&heap, KIB);
	assert_true(segment_count(&heap) > 12);
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		heap_free(&heap, blocks[i]);
	assert_in_range(segment_count(&heap), 1, 3);
	heap_destroy(&heap);
}

static void memory_freed_elsewhere_finds_its_way_home(void **state UNUSED)
{
	struct heap home, away;
	void *block;

	heap_init(&home);
	heap_init(&away);
	block = heap_alloc(&home, 100);
	heap_free(&away, block);
	heap_free(&away, heap_alloc(&home, 20 * MIB));
	assert_int_equal(home.used_bytes, 128 + 20 * MIB);
	heap_collect(&home);
	assert_int_equal(home.used_bytes, 0);
	assert_ptr_equal(heap_alloc(&home, 100), block);
	heap_destroy(&home);
	heap_destroy(&away);
}

static void a_pool_is_bounded_and_keeps_what_a_free_slot_held(void **state UNUSED)
{
	uint64_t *first, *second;
	struct pool pool;

	assert_int_equal(pool_init(&pool, sizeof(uint64_t), 2), 0);
	first = pool_take(&pool);
	second = pool_take(&pool);
	assert_null(pool_take(&pool));
	assert_ptr_equal(pool_at(&pool, pool_index(&pool, second)), second);
	*first = 42;
	pool_give(&pool, first);
	assert_int_equal(*first, 42);
	assert_ptr_equal(pool_take(&pool), first);
	pool_destroy(&pool);
}

static bool holds(const struct table *table, const struct table_node *wanted, uint64_t hash)
{
	table_for_each (node, table, hash)
		if (node == wanted)
			return true;
	return false;
}

static void a_table_finds_what_it_holds_as_it_grows_and_shrinks(void **state UNUSED)
{
	static struct table_node nodes[5000];
	struct table table = { 0 };
	struct heap heap;

	heap_init(&heap);
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++)
		table_insert(&table, &heap, &nodes[i], i / 2 * 7919);
	assert_true(table.mask + 1 >= ARRAY_SIZE(nodes));
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		assert_true(holds(&table, &nodes[i], i / 2 * 7919));
		table_remove(&table, &heap, &nodes[i]);
		assert_false(holds(&table, &nodes[i], i / 2 * 7919));
	}
	assert_int_equal(heap.used_bytes, 0);
	heap_destroy(&heap);
}

/* The odds swing, so that it turns round in the middle of growing and of shrinking. */
static void a_table_is_whole_while_its_size_changes(void **state UNUSED)
{
	static struct table_node nodes[4096];
	struct dice dice = dice_seeded(7);
	struct table table = { 0 };
	unsigned steps_in_resizes = 0;
	struct heap heap;

	heap_init(&heap);
	for (unsigned step = 0; step < 100000 || table.count; step++) {
		bool is_rising = step < 100000 && step / 10000 % 2 == 0;

		if (table.count < ARRAY_SIZE(nodes) && dice_chance(&dice, is_rising ? 70 : 25))
			table_insert(&table, &heap, &nodes[table.count], dice_roll(&dice, 1 << 30));
		else if (table.count)
			table_remove(&table, &heap, &nodes[table.count - 1]);
		steps_in_resizes += table.unmoved != 0;
		for (uint32_t i = 0; table.unmoved && i < table.count; i++)
			assert_true(holds(&table, &nodes[i], nodes[i].hash));
	}
	assert_true(steps_in_resizes > 1000);
	assert_int_equal(heap.used_bytes, 0);
	heap_destroy(&heap);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocks_never_overlap),
		cmocka_unit_test(a_spike_goes_back_to_the_system),
		cmocka_unit_test(memory_freed_elsewhere_finds_its_way_home),
		cmocka_unit_test(a_pool_is_bounded_and_keeps_what_a_free_slot_held),
		cmocka_unit_test(a_table_finds_what_it_holds_as_it_grows_and_shrinks),
		cmocka_unit_test(a_table_is_whole_while_its_size_changes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
