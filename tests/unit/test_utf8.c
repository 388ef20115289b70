/* The vectorised UTF-8 validation, against the decoder that takes one character at a time. */
#include "base/macros.h"
#include "base/utf8.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/unit.h"

/* The first and last byte of every range that the encoding tells apart. */
static const uint8_t edges[] = { 0x00, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf,
				 0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xec, 0xed,
				 0xee, 0xef, 0xf0, 0xf1, 0xf3, 0xf4, 0xf5, 0xff };

static struct bytes after_whole_characters(struct bytes text)
{
	uint32_t character;
	size_t len;

	while (text.len && (len = utf8_decode(text, &character)))
		text = bytes_after(text, len);
	return text;
}

static bool can_be_finished(struct bytes start, uint8_t filler)
{
	uint8_t finished[4] = { filler, filler, filler, filler };
	uint32_t character;

	bytes_copy(finished, start);
	return utf8_decode(bytes_of(finished, sizeof(finished)), &character) != 0;
}

/* Works on a copy of the exact size, so that a sanitizer sees any read outside it. */
static bool check(struct bytes original, size_t checked)
{
	uint8_t *copy = malloc(MAX(original.len, 1));
	struct bytes text = bytes_of(copy, original.len), rest = after_whole_characters(original);
	bool is_valid_so_far =
		rest.len == 0 ||
		(rest.len < 4 && (can_be_finished(rest, 0x80) || can_be_finished(rest, 0xbf)));

	assert_non_null(copy);
	bytes_copy(copy, original);
	assert_int_equal(utf8_is_valid(text), rest.len == 0);
	assert_int_equal(utf8_is_valid_so_far(text, checked), is_valid_so_far);
	if (is_valid_so_far)
		assert_int_equal(utf8_ends_whole(text), rest.len == 0);
	free(copy);
	return is_valid_so_far;
}

static void every_four_edge_bytes_are_judged_rightly_wherever_they_stand(void **state UNUSED)
{
	const size_t kinds = ARRAY_SIZE(edges);

	for (size_t number = 0; number < kinds * kinds * kinds * kinds; number++) {
		size_t at = number % 37;
		uint8_t text[48];

		memset(text, 'a', sizeof(text));
		for (size_t i = 0, digits = number; i < 4; i++, digits /= kinds)
			text[at + i] = edges[digits % kinds];
		check(bytes_of(text, sizeof(text)), 0);
		check(bytes_of(text, at + 4), 0);
	}
}

static size_t make_text(struct dice *dice, uint8_t *text, size_t room)
{
	static const char *const pieces[] = { "a",	    "plain text, longer than a vector",
					      "\u00e9",	    "\u0800",
					      "\ud7ff",	    "\uffff",
					      "\U00010000", "\U0010ffff" };
	size_t len = 0;

	do {
		struct bytes piece = bytes_of_text(pieces[dice_roll(dice, ARRAY_SIZE(pieces))]);

		if (len + piece.len > room)
			break;
		bytes_copy(text + len, piece);
		len += piece.len;
	} while (dice_chance(dice, 95));
	return len;
}

static void growing_text_fails_with_the_piece_that_spoils_it(void **state UNUSED)
{
	unsigned spoilt = 0, seeds = 20000;

	for (uint32_t seed = 0; seed < seeds; seed++) {
		struct dice dice = dice_seeded(seed);
		uint8_t text[300];
		size_t len = make_text(&dice, text, sizeof(text)), checked = 0;
		bool passes = true;

		if (len && dice_chance(&dice, 60))
			text[dice_roll(&dice, len)] = edges[dice_roll(&dice, ARRAY_SIZE(edges))];
		while (passes && checked < len) {
			size_t grown = checked + dice_roll(&dice, seed % 2 ? 4 : 80);

			passes = check(bytes_of(text, MIN(grown, len)), checked);
			checked = grown;
		}
		spoilt += !passes;
	}
	assert_in_range(spoilt, seeds / 3, 2 * seeds / 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_four_edge_bytes_are_judged_rightly_wherever_they_stand),
		cmocka_unit_test(growing_text_fails_with_the_piece_that_spoils_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
