#include <fnmatch.h>
#include <stdio.h>

#include "core/glob.h"
#include "core/glob_index.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/unit.h"

#define GLOBS 300
#define TEXT_MAX 512

static bool matches(const char *glob, const char *text)
{
	return glob_matches(bytes_of_text(glob), bytes_of_text(text));
}

static void odd_globs_mean_what_they_do_in_redis(void **state UNUSED)
{
	assert_true(matches("[z-a]", "m"));
	assert_true(matches("a[bc", "ac"));
	assert_true(matches("a\\", "a\\"));
	assert_true(matches("[\\]]", "]"));
	assert_true(matches("[!a]", "!"));
	assert_false(matches("[]a", "a"));
	assert_false(matches("\\*", "a"));
	assert_false(matches("a", "A"));
}

static void many_stars_do_not_take_for_ever(void **state UNUSED)
{
	char glob[255] = "", text[255] = "";

	for (size_t i = 0; i < sizeof(glob) - 1; i++) {
		glob[i] = i % 2 ? 'a' : '*';
		text[i] = 'a';
	}
	assert_true(matches(glob, text));
	glob[sizeof(glob) - 2] = 'b';
	assert_false(matches(glob, text));
}

/* Some start with so long a prefix that the index has to cut them short. */
static void make_text(struct dice *dice, char *text, unsigned kinds)
{
	static const char *const parts[] = {
		"a", "b", "c", "*", "?", "[ab]", "[^a]", "[a-c]", "\\b"
	};
	size_t len = dice_chance(dice, 20) ? 60 : 0;

	memset(text, 'a', len);
	for (unsigned count = 1 + dice_roll(dice, 7); count; count--)
		len += (size_t)snprintf(text + len, TEXT_MAX - len, "%s",
					parts[dice_roll(dice, kinds)]);
}

static struct glob_entry entries[GLOBS];

static void tally(void *context, struct glob_entry *entry)
{
	((unsigned *)context)[entry - entries]++;
}

static void the_index_finds_each_match_once_as_fnmatch_would(void **state UNUSED)
{
	static char globs[GLOBS][TEXT_MAX];
	struct dice dice = dice_seeded(1);
	struct glob_index index;
	struct heap heap;

	heap_init(&heap);
	glob_index_init(&index);
	for (unsigned step = 0; step < 10 * GLOBS; step++) {
		unsigned slot = step % GLOBS, found[GLOBS] = { 0 };
		char name[TEXT_MAX];

		if (step >= GLOBS)
			glob_index_remove(&index, &heap, &entries[slot]);
		make_text(&dice, globs[slot], 9);
		entries[slot].glob = bytes_of_text(globs[slot]);
		assert_true(glob_index_add(&index, &heap, &entries[slot]));
		make_text(&dice, name, 3);
		glob_index_search(&index, bytes_of_text(name), tally, found);
		for (unsigned i = 0; i < GLOBS; i++)
			assert_int_equal(found[i], fnmatch(globs[i], name, 0) == 0);
	}
	for (unsigned i = 0; i < GLOBS; i++)
		glob_index_remove(&index, &heap, &entries[i]);
	assert_int_equal(heap.used_bytes, 0);
	heap_destroy(&heap);
}

static void count_match(void *context, struct glob_entry *entry UNUSED)
{
	++*(unsigned *)context;
}

/* Each entry is then made to match everything, so any that a search so much as tries shows up. */
static void a_search_never_tries_unrelated_globs(void **state UNUSED)
{
	static const char *const shapes[][2] = {
		{ "game.", ".*" }, { "*.", "" }, { "*.", ".*" }, { "game.?.*x", "" }
	};
	static struct glob_entry many[20000];
	struct glob_index index;
	struct heap heap;
	unsigned tried = 0;

	heap_init(&heap);
	glob_index_init(&index);
	for (size_t i = 0; i < ARRAY_SIZE(many); i++) {
		char glob[32];

		snprintf(glob, sizeof(glob), "%s%zu%s", shapes[i % 4][0], i / 4, shapes[i % 4][1]);
		many[i].glob = bytes_of_text(glob);
		assert_true(glob_index_add(&index, &heap, &many[i]));
		many[i].glob = bytes_of_text("*");
	}
	glob_index_search(&index, bytes_of_text("game.7.score"), count_match, &tried);
	assert_int_equal(tried, 2);
	heap_destroy(&heap);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(odd_globs_mean_what_they_do_in_redis),
		cmocka_unit_test(many_stars_do_not_take_for_ever),
		cmocka_unit_test(the_index_finds_each_match_once_as_fnmatch_would),
		cmocka_unit_test(a_search_never_tries_unrelated_globs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
