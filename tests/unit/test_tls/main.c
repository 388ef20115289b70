#include "tests/unit/support/dice.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/test_tls/caller.h"
#include "tls/link_parts.h"

#define ECHO_BYTES MIB
#define STEPS_MAX 100000

static size_t roll_size(struct dice *dice)
{
	return 1 + dice_roll(dice, UINT64_C(1) << dice_roll(dice, 19));
}

/* Returns how much it wrote. The close_notify follows the last byte. */
static size_t write_some(struct caller *caller, struct dice *dice, struct bytes rest)
{
	size_t len = roll_size(dice);

	if (rest.len == 0 || !SSL_is_init_finished(caller->ssl))
		return 0;
	if (SSL_version(caller->ssl) == TLS1_3_VERSION && dice_chance(dice, 20))
		SSL_key_update(caller->ssl, (int)dice_roll(dice, 2));
	assert_true(SSL_write_ex(caller->ssl, rest.data, MIN(len, rest.len), &len));
	if (len == rest.len)
		SSL_shutdown(caller->ssl);
	return len;
}

static void echo_in_pieces(struct rig *rig, uint32_t seed)
{
	static uint8_t sent[ECHO_BYTES], echoed[ECHO_BYTES + 1];
	struct caller *caller = caller_dial(rig, seed % 2 ? TLS1_3_VERSION : TLS1_2_VERSION);
	struct dice dice = dice_seeded(seed);
	size_t written = 0, heard = 0, len;

	dice_fill(&dice, sent, sizeof(sent));
	for (unsigned step = 0; step < STEPS_MAX && !caller->is_gone; step++) {
		written +=
			write_some(caller, &dice, bytes_of(sent + written, ECHO_BYTES - written));
		caller_transmit(caller,
				SSL_is_init_finished(caller->ssl) ? roll_size(&dice) : 1 + seed);
		caller->window = dice_chance(&dice, 50) ? roll_size(&dice) : 0;
		session_mark_dirty(&caller->stream.session);
		callers_turn(rig);
		while (SSL_read_ex(caller->ssl, echoed + heard, sizeof(echoed) - heard, &len))
			heard += len;
	}
	assert_int_equal(heard, ECHO_BYTES);
	assert_memory_equal(echoed, sent, ECHO_BYTES);
	assert_true(SSL_get_shutdown(caller->ssl) & SSL_RECEIVED_SHUTDOWN);
}

static void an_echo_is_whole_however_the_wire_is_cut(void **state)
{
	callers_start(*state);
	for (uint32_t seed = 0; seed < 16; seed++)
		echo_in_pieces(*state, seed);
	assert_int_equal(rig_count(*state, tls_errors), 0);
	assert_true(rig_count(*state, tls_control_records) > 0);
	callers_stop(*state);
}

static void each_turn_begins_its_budget_of_handshakes_in_order(void **state)
{
	struct caller *storm[20];

	callers_start(*state);
	for (size_t i = 0; i < ARRAY_SIZE(storm); i++) {
		storm[i] = caller_dial(*state, TLS1_3_VERSION);
		caller_transmit(storm[i], SIZE_MAX);
	}
	for (size_t begun = 2; begun <= ARRAY_SIZE(storm); begun += 2) {
		callers_turn(*state);
		for (size_t i = 0; i < ARRAY_SIZE(storm); i++)
			assert_int_equal(storm[i]->link.ssl != NULL, i < begun);
	}
	assert_int_equal(rig_count(*state, tls_handshake_pauses), ARRAY_SIZE(storm) / 2 - 1);
	callers_stop(*state);
}

static void a_trickle_does_not_extend_the_time_for_a_handshake(void **state)
{
	struct caller *caller;

	callers_start(*state);
	caller = caller_dial(*state, TLS1_3_VERSION);
	for (unsigned second = 0; second <= 30; second++) {
		assert_int_equal(rig_count(*state, tls_handshakes_unfinished), second == 30);
		caller_transmit(caller, 1);
		rig_advance(*state, NS_PER_S + NS_PER_MS);
	}
	callers_stop(*state);
}

static void a_handshake_has_all_of_its_time(void **state)
{
	struct rig *rig = *state;

	callers_start(rig);
	caller_transmit(caller_dial(rig, TLS1_3_VERSION), 1);
	rig_advance(rig, rig->settings.request_ns - NS_PER_MS);
	assert_int_equal(rig_count(rig, tls_handshakes_unfinished), 0);
	rig_advance(rig, 2 * NS_PER_MS);
	assert_int_equal(rig_count(rig, tls_handshakes_unfinished), 1);
	callers_stop(rig);
}

static void an_idle_link_holds_nothing_and_half_a_record_is_charged(void **state)
{
	static const uint8_t data[16 * KIB];
	struct rig *rig = *state;
	struct caller *caller;

	callers_start(rig);
	caller = caller_connect(rig, TLS1_3_VERSION);
	for (unsigned round = 0; round < 2; round++) {
		assert_int_equal(caller->stream.session.pinned, 0);
		SSL_write(caller->ssl, data, sizeof(data));
		caller_transmit(caller, sizeof(data) / 2);
		assert_true(caller->stream.session.pinned > sizeof(data) / 2);
		caller_transmit(caller, round ? 1 : SIZE_MAX);
		rig_settle(rig);
	}
	rig->settings.memory_bytes = 4 * KIB;
	rig_settle(rig);
	assert_int_equal(rig_count(rig, closed_memory), 1);
	callers_stop(rig);
}

static void a_flood_of_key_updates_ends_the_connection(void **state)
{
	struct caller *caller;

	callers_start(*state);
	caller = caller_connect(*state, TLS1_3_VERSION);
	for (unsigned i = 1; i <= 600; i++) {
		if (i == 256)
			rig_advance(*state, NS_PER_S);
		SSL_key_update(caller->ssl, SSL_KEY_UPDATE_REQUESTED);
		SSL_do_handshake(caller->ssl);
		caller_transmit(caller, SIZE_MAX);
		assert_int_equal(rig_count(*state, tls_errors), i >= 512);
	}
	callers_stop(*state);
}

static void a_key_is_replaced_before_it_wears_out(void **state)
{
	struct caller *caller;
	char echoed[8] = "";

	callers_start(*state);
	caller = caller_connect(*state, TLS1_3_VERSION);
	caller->link.records_under_key = 1U << 24;
	SSL_write(caller->ssl, "hello", 5);
	caller_transmit(caller, SIZE_MAX);
	rig_settle(*state);
	SSL_read(caller->ssl, echoed, sizeof(echoed) - 1);
	assert_string_equal(echoed, "hello");
	assert_int_equal(caller->link.records_under_key, 1);
	callers_stop(*state);
}

/* Each send counts for 32 bytes more than it has. */
static void the_kernel_may_seal_256_gib_under_a_key_of_tls_1_3(void **state)
{
	callers_start(*state);
	for (int version = TLS1_2_VERSION; version <= TLS1_3_VERSION; version++) {
		struct caller *caller = caller_connect(*state, version);

		tls_kernel_sent(&caller->link, 256 * GIB - 32);
		assert_int_equal(caller->stream.session.state, SESSION_OPEN);
		tls_kernel_sent(&caller->link, 1);
		assert_int_equal(caller->stream.session.state == SESSION_OPEN,
				 version == TLS1_2_VERSION);
	}
	assert_int_equal(rig_count(*state, ktls_rekey_closes), 1);
	callers_stop(*state);
}

/* OpenSSL refuses this one by the version in its header, and never asks for its body. */
static void a_refused_record_leaves_nothing_for_another_link(void **state)
{
	static const uint8_t record[] = { SSL3_RT_APPLICATION_DATA, 3, 1, 0, 2, 'h', 'i' };
	struct caller *caller;

	callers_start(*state);
	caller = caller_connect(*state, TLS1_2_VERSION);
	tls_link_received(&caller->link, bytes_of(record, sizeof(record)));
	assert_int_equal(rig_count(*state, tls_errors), 1);
	assert_int_equal(caller->link.worker->unread.len, 0);
	callers_stop(*state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(an_echo_is_whole_however_the_wire_is_cut),
		rig_test(each_turn_begins_its_budget_of_handshakes_in_order),
		rig_test(a_trickle_does_not_extend_the_time_for_a_handshake),
		rig_test(a_handshake_has_all_of_its_time),
		rig_test(an_idle_link_holds_nothing_and_half_a_record_is_charged),
		rig_test(a_flood_of_key_updates_ends_the_connection),
		rig_test(a_key_is_replaced_before_it_wears_out),
		rig_test(the_kernel_may_seal_256_gib_under_a_key_of_tls_1_3),
		rig_test(a_refused_record_leaves_nothing_for_another_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
