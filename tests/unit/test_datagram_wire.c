/* The wire format: its exact bytes, which are frozen, and what its parsers make of bad ones. */
#include "base/macros.h"
#include "proto/datagram/wire_frames.h"
#include "proto/datagram/wire_session.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/unit.h"

#define LITERAL(text) bytes_of(text, sizeof(text) - 1)
#define ID "0123456789abcdef"
#define POSITION "\0\0\0\0\0\0\1\2\0\0\0\0\0\0\3\4"

static const struct wire_id id = { { '0', '1', '2', '3', '4', '5', '6', '7', '8', '9', 'a', 'b',
				     'c', 'd', 'e', 'f' } };
static const struct position position = { 0x102, 0x304 };

static uint8_t buffer[WIRE_DATAGRAM_MIN];

static struct writer fresh(void)
{
	return writer_over(buffer, sizeof(buffer));
}

static void assert_bytes(struct bytes actual, struct bytes expected)
{
	assert_int_equal(actual.len, expected.len);
	assert_memory_equal(actual.data, expected.data, expected.len);
}

static struct wire_packet parse(struct bytes datagram)
{
	struct wire_packet packet;

	assert_int_equal(wire_parse(datagram, &packet), WIRE_OK);
	return packet;
}

static void packets_are_read_and_written_as_specified(void **state UNUSED)
{
	const struct {
		struct wire_packet packet;
		struct bytes datagram;
	} cases[] = {
		{ { WIRE_DATA, true, id, 3, 0x01020304, 0x05060708, 0, LITERAL("\x81\0\1x") },
		  LITERAL("\xd9\1\x85\3" ID "\1\2\3\4\5\6\7\10\x81\0\1x") },
		{ { WIRE_ACK, false, id, 0, 0, 9, 0, LITERAL("\2\0\0\0") },
		  LITERAL("\xd9\1\6\0" ID "\0\0\0\11\2\0\0\0") },
		{ { WIRE_LOOSE, false, id, 0, 7, 0, 0, LITERAL("\2\0\0") },
		  LITERAL("\xd9\1\10\0" ID "\0\0\0\7\2\0\0") },
		{ { WIRE_PARITY, false, id, 2, 7, 0, 0x0102, LITERAL("xyz") },
		  LITERAL("\xd9\1\11\2" ID "\0\0\0\7\1\2xyz") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct wire_packet parsed = parse(cases[i].datagram), unused;
		struct writer out = fresh();

		wire_put_packet(&out, &cases[i].packet);
		assert_bytes(writer_bytes(&out), cases[i].datagram);
		out = fresh();
		wire_put_packet(&out, &parsed);
		assert_bytes(writer_bytes(&out), cases[i].datagram);
		for (size_t len = 1; len < out.len; len++)
			assert_int_equal(wire_parse(bytes_of(buffer, len), &unused),
					 WIRE_TRUNCATED);
	}
}

static void each_fault_has_its_name(void **state UNUSED)
{
	struct wire_packet packet;

	assert_int_equal(wire_parse(bytes_of(NULL, 0), &packet), WIRE_FOREIGN);
	assert_int_equal(wire_parse(LITERAL("\xd8\1\x8d\0" ID), &packet), WIRE_FOREIGN);
	assert_int_equal(wire_parse(LITERAL("\xd9\1\x0e\0" ID), &packet), WIRE_BAD_TYPE);
	assert_int_equal(wire_parse(LITERAL("\xd9\1\x0d\0" ID), &packet), WIRE_BAD_TYPE);
	assert_int_equal(wire_parse(LITERAL("\xd9\2\xff\0" ID), &packet), WIRE_OTHER_VERSION);
	assert_true(packet.from_server && wire_id_equal(&packet.id, &id));
}

static void connect_is_padded_and_keeps_its_options(void **state UNUSED)
{
	struct wire_connect connect = {
		.nonce = id, .name = LITERAL("ann"), .datagram_bytes = 700, .parity_group = 4
	};
	struct writer out = fresh();

	wire_put_connect(&out, &id, &connect);
	assert_int_equal(out.len, WIRE_CONNECT_BYTES);
	assert_true(wire_parse_connect(parse(writer_bytes(&out)).body, &connect));
	assert_true(wire_id_equal(&connect.nonce, &id));
	assert_bytes(connect.name, LITERAL("ann"));
	assert_int_equal(connect.datagram_bytes, 700);
	assert_int_equal(connect.parity_group, 4);
}

static void an_unknown_option_is_skipped_and_a_short_one_is_not(void **state UNUSED)
{
	struct wire_connect connect;

	assert_true(wire_parse_connect(LITERAL(ID "\x63\0\2??\3\0\1\5\0\xff"), &connect));
	assert_int_equal(connect.parity_group, 5);
	assert_false(wire_parse_connect(LITERAL(ID "\2\0\1\5"), &connect));
	assert_false(wire_parse_connect(LITERAL(ID "\1\0\4ann"), &connect));
}

static void welcome_with_terms_out_of_range_is_malformed(void **state UNUSED)
{
	static const struct {
		struct wire_welcome terms;
		bool is_good;
	} cases[] = {
		{ { .datagram_bytes = WIRE_DATAGRAM_MIN, .parity_group = WIRE_GROUP_MAX }, true },
		{ { .datagram_bytes = WIRE_DATAGRAM_MIN - 1 }, false },
		{ { .datagram_bytes = WIRE_DATAGRAM_MAX + 1 }, false },
		{ { .datagram_bytes = WIRE_DATAGRAM_MAX, .parity_group = WIRE_GROUP_MAX + 1 },
		  false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct writer out = fresh();
		struct wire_welcome welcome;

		wire_put_welcome(&out, &id, &cases[i].terms);
		assert_int_equal(wire_parse_welcome(parse(writer_bytes(&out)).body, &welcome),
				 cases[i].is_good);
	}
}

/* Checks that `value` is written as `expected`, and is read back so that it is written the same,
 * from a body that may be longer but not shorter. */
#define CHECK_FRAME(name, expected, ...) \
	do { \
		struct wire_##name value = { __VA_ARGS__ }, parsed; \
		struct bytes body = bytes_after(LITERAL(expected "later"), WIRE_FRAME_HEAD_BYTES); \
		struct writer out = fresh(); \
\
		wire_put_##name(&out, &value); \
		assert_true(wire_parse_##name(body, &parsed)); \
		wire_put_##name(&out, &parsed); \
		assert_bytes(writer_bytes(&out), LITERAL(expected expected)); \
		body.len -= sizeof("later"); \
		assert_false(wire_parse_##name(body, &parsed)); \
	} while (0)

static void requests_are_read_and_written_as_specified(void **state UNUSED)
{
	CHECK_FRAME(to, "\1\0\4\0\0\1r", .target.room = LITERAL("r"));
	CHECK_FRAME(to, "\1\0\14\4\0\1r\0\0\0\0\0\0\0\5", { WIRE_FLAG_LAST_VALUE, LITERAL("r") },
		    5);
	CHECK_FRAME(join, "\3\0\27\2\0\1r\2\0\1" POSITION, { WIRE_FLAG_SKIP_OWN, LITERAL("r") },
		    WIRE_DELIVERY_LATEST, WIRE_NOTICES_NONE, WIRE_AFTER_POSITION, position);
}

static void answers_are_read_and_written_as_specified(void **state UNUSED)
{
	CHECK_FRAME(refused, "\x40\0\12\0\0\0\2\0\10\0\2no", 2, WIRE_REFUSED_TOO_LARGE,
		    LITERAL("no"));
	CHECK_FRAME(published, "\x41\0\24\0\0\0\7" POSITION, 7, position);
	CHECK_FRAME(joined, "\x42\0\31\2\0\1r\1\0\0\0\6" POSITION, false, true, LITERAL("r"),
		    WIRE_DELIVERY_ALL, 6, position);
}

static void traffic_is_read_and_written_as_specified(void **state UNUSED)
{
	CHECK_FRAME(from, "\x80\0\32\1\0\1r\0\1s\0\1*" POSITION, true, false, LITERAL("r"),
		    LITERAL("s"), LITERAL("*"), position);
	CHECK_FRAME(presence, "\x83\0\7\2\0\1r\0\1s", true, false, LITERAL("r"), LITERAL("s"));
}

static void a_frame_that_overflows_its_writer_stays_inside_it(void **state UNUSED)
{
	for (size_t capacity = 0; capacity < 7; capacity++) {
		struct writer out = writer_over(buffer, capacity);

		memset(buffer, '.', 8);
		wire_put_number(&out, WIRE_DONE, 1);
		assert_int_equal(out.len, 7);
		assert_memory_equal(buffer + capacity, "........", 8 - capacity);
	}
}

/* Each datagram has an allocation of its exact size, so a sanitizer sees any read beyond it. */
static void random_packets_parse_to_parts_of_themselves(void **state UNUSED)
{
	struct dice dice = dice_seeded(1);
	unsigned accepted = 0;

	for (unsigned i = 0; i < 20000; i++) {
		size_t len = 3 + dice_roll(&dice, 300);
		uint8_t *datagram = malloc(len);
		struct wire_packet packet;

		dice_fill(&dice, datagram, len);
		datagram[0] = WIRE_MAGIC;
		datagram[1] = WIRE_PROTOCOL_VERSION;
		datagram[2] = (uint8_t)(dice_roll(&dice, 256) & (WIRE_FROM_SERVER | 0x0f));
		if (wire_parse(bytes_of(datagram, len), &packet) == WIRE_OK) {
			assert_ptr_equal(packet.body.data + packet.body.len, datagram + len);
			accepted++;
		}
		free(datagram);
	}
	assert_in_range(accepted, 1000, 19000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(packets_are_read_and_written_as_specified),
		cmocka_unit_test(each_fault_has_its_name),
		cmocka_unit_test(connect_is_padded_and_keeps_its_options),
		cmocka_unit_test(an_unknown_option_is_skipped_and_a_short_one_is_not),
		cmocka_unit_test(welcome_with_terms_out_of_range_is_malformed),
		cmocka_unit_test(requests_are_read_and_written_as_specified),
		cmocka_unit_test(answers_are_read_and_written_as_specified),
		cmocka_unit_test(traffic_is_read_and_written_as_specified),
		cmocka_unit_test(a_frame_that_overflows_its_writer_stays_inside_it),
		cmocka_unit_test(random_packets_parse_to_parts_of_themselves),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
