#include "tests/unit/support/dice.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/unit.h"

static void a_client_that_reads_in_fits_gets_every_byte_and_holds_little(void **state)
{
	static uint8_t sent[4 * MIB];
	struct rig *rig = *state;
	struct dice dice = dice_seeded(1);
	struct rig_stream *client;

	rig_start(rig, 1);
	client = rig_connect(rig, 0, RIG_ECHO_TCP, false);
	dice_fill(&dice, sent, sizeof(sent));
	for (size_t at = 0; at < sizeof(sent); rig_settle(rig)) {
		size_t len = dice_roll(&dice, MIN(64 * KIB, sizeof(sent) - at + 1));

		rig_set_window(client, dice_chance(&dice, 5) ? dice_roll(&dice, 300 * KIB) : 0);
		if (stream_wants_input(&client->stream)) {
			stream_received(&client->stream, bytes_of(sent + at, len));
			at += len;
		}
		assert_true(client->stream.session.pinned < MIB);
	}
	stream_ended(&client->stream);
	rig_set_window(client, SIZE_MAX);
	rig_settle(rig);
	assert_int_equal(client->received_len, sizeof(sent));
	assert_memory_equal(client->received, sent, sizeof(sent));
	assert_true(client->is_gone);
	assert_true(rig_count(rig, echo_pauses) > 0);
}

static bool is_echoed(struct rig *rig, const char *from, uint16_t port, const char *to)
{
	struct datagram datagram = {
		.flow = { .listener = &rig->listeners[RIG_ECHO_UDP], .remote.port = port },
		.payload = bytes_of_text("ping"),
	};
	uint64_t before = rig_count(rig, datagrams_out);

	assert_int_equal(ip_parse(from, &datagram.flow.remote.ip), 0);
	assert_int_equal(ip_parse(to, &datagram.flow.local), 0);
	datagram_received(rig_shard(rig, 0), &datagram);
	return rig_count(rig, datagrams_out) > before;
}

static void nothing_that_could_loop_or_spread_is_answered(void **state)
{
	struct rig *rig = *state;

	rig_start(rig, 1);
	assert_true(is_echoed(rig, "192.0.2.7", 1024, "192.0.2.1"));
	assert_false(is_echoed(rig, "192.0.2.7", 7, "192.0.2.1"));
	assert_false(is_echoed(rig, "192.0.2.7", 1023, "192.0.2.1"));
	assert_false(is_echoed(rig, "192.0.2.7", 9001, "192.0.2.1"));
	assert_false(is_echoed(rig, "192.0.2.7", 9002, "192.0.2.1"));
	assert_int_equal(rig_count(rig, drop_echo_loop), 4);
	assert_false(is_echoed(rig, "255.255.255.255", 4000, "192.0.2.1"));
	assert_false(is_echoed(rig, "ff02::1", 4000, "2001:db8::1"));
	assert_false(is_echoed(rig, "192.0.2.7", 4000, "224.0.0.1"));
	assert_int_equal(rig_count(rig, drop_bad_address), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_client_that_reads_in_fits_gets_every_byte_and_holds_little),
		rig_test(nothing_that_could_loop_or_spread_is_answered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
