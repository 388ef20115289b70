/* The base layer's ways to read and write bytes. */
#include "base/address.h"
#include "base/cursor.h"
#include "base/escape.h"
#include "base/macros.h"
#include "base/position.h"
#include "tests/unit/support/unit.h"

static const char *escaped(const char *text, size_t len)
{
	static char buffer[256];
	struct writer out = writer_over(buffer, sizeof(buffer));

	escape_text(&out, bytes_of(text, len));
	writer_u8(&out, '\0');
	return buffer;
}

#define ESCAPED(literal) escaped(literal, sizeof(literal) - 1)

static void printable_text_is_left_alone(void **state UNUSED)
{
	assert_string_equal(ESCAPED("plain ~ text \\ é 日本 🎉"), "plain ~ text \\ é 日本 🎉");
	assert_true(escape_is_plain(bytes_of(NULL, 0)));
}

static void nothing_can_break_a_line_or_drive_a_terminal(void **state UNUSED)
{
	assert_string_equal(ESCAPED("a\r\n\t\0\x1b[2J\x7f"), "a\\r\\n\\t\\x00\\x1b[2J\\x7f");
	assert_string_equal(ESCAPED("\xc2\x9b"), "\\xc2\\x9b"); /* an 8-bit CSI */
	assert_string_equal(ESCAPED("\xe2\x80\xa8"), "\\xe2\\x80\\xa8"); /* a line separator */
}

static void what_is_not_utf8_is_escaped(void **state UNUSED)
{
	assert_string_equal(ESCAPED("\xc0\x8a"), "\\xc0\\x8a"); /* an overlong newline */
	assert_string_equal(ESCAPED("\xed\xa0\x80"), "\\xed\\xa0\\x80"); /* a surrogate */
	assert_string_equal(ESCAPED("\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80");
	assert_string_equal(ESCAPED("\xe6\x97!"), "\\xe6\\x97!");
	assert_string_equal(ESCAPED("\xe6\x97"), "\\xe6\\x97");
}

static void every_byte_is_judged_alike_wherever_it_stands(void **state UNUSED)
{
	for (unsigned byte = 0; byte < 256; byte++) {
		for (size_t at = 0; at < 20; at++) {
			uint8_t text[20];

			memset(text, at % 2 ? ' ' : '~', sizeof(text));
			text[at] = (uint8_t)byte;
			assert_int_equal(escape_is_plain(bytes_of(text, sizeof(text))),
					 byte >= ' ' && byte <= '~');
		}
	}
}

static void a_cursor_that_ran_short_stays_short(void **state UNUSED)
{
	struct cursor cursor = cursor_over(bytes_of("\x01\x02\x03", 3));

	assert_int_equal(cursor_be16(&cursor), 0x0102);
	assert_false(cursor.ran_short);
	assert_int_equal(cursor_be32(&cursor), 0);
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_true(cursor.ran_short);
}

static void a_full_writer_counts_and_writes_no_further(void **state UNUSED)
{
	char buffer[] = "......";
	struct writer out = writer_over(buffer, 4);

	writer_decimal(&out, 123);
	writer_be16(&out, 0x4142);
	writer_u8(&out, 'x');
	assert_false(writer_fits(&out));
	assert_int_equal(out.len, 6);
	assert_string_equal(buffer, "123...");
}

static void a_position_has_exactly_one_spelling(void **state UNUSED)
{
	static const char *const wrong[] = {
		"",
		"last",
		"00000000000000ab",
		"ab-1",
		"00000000000000AB-1",
		"00000000000000ab-01",
		"00000000000000ab--1",
		"00000000000000ab-1 ",
		"00000000000000ab-18446744073709551616",
	};
	struct position position = { UINT64_MAX, UINT64_MAX }, parsed;
	struct position_text longest = position_text(position);

	assert_int_equal(position_parse(bytes_of_text(longest.text), &parsed), 0);
	assert_memory_equal(&parsed, &position, sizeof(position));
	assert_int_equal(position_parse(bytes_of_text("00000000000000ab-1"), &parsed), 0);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_int_not_equal(position_parse(bytes_of_text(wrong[i]), &parsed), 0);
}

static void addresses_are_classified_and_survive_a_socket(void **state UNUSED)
{
	static const struct {
		const char *ip, *text;
		bool is_loopback, is_unicast;
	} cases[] = {
		{ "127.9.9.9", "127.9.9.9:80", true, true },
		{ "192.0.2.1", "192.0.2.1:80", false, true },
		{ "0.0.0.0", "0.0.0.0:80", false, false },
		{ "224.0.0.1", "224.0.0.1:80", false, false },
		{ "255.255.255.255", "255.255.255.255:80", false, false },
		{ "::1", "[::1]:80", true, true },
		{ "::", "[::]:80", false, false },
		{ "ff02::1", "[ff02::1]:80", false, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct endpoint endpoint = { .port = 80 };
		union socket_address address;
		struct address_text text;

		assert_int_equal(ip_parse(cases[i].ip, &endpoint.ip), 0);
		assert_int_equal(ip_is_loopback(&endpoint.ip), cases[i].is_loopback);
		assert_int_equal(ip_is_unicast(&endpoint.ip), cases[i].is_unicast);
		endpoint_to_socket(&endpoint, &address);
		endpoint = endpoint_from_socket(&address);
		text = endpoint_text(&endpoint);
		assert_string_equal(text.text, cases[i].text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(printable_text_is_left_alone),
		cmocka_unit_test(nothing_can_break_a_line_or_drive_a_terminal),
		cmocka_unit_test(what_is_not_utf8_is_escaped),
		cmocka_unit_test(every_byte_is_judged_alike_wherever_it_stands),
		cmocka_unit_test(a_cursor_that_ran_short_stays_short),
		cmocka_unit_test(a_full_writer_counts_and_writes_no_further),
		cmocka_unit_test(a_position_has_exactly_one_spelling),
		cmocka_unit_test(addresses_are_classified_and_survive_a_socket),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
