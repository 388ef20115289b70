#include <errno.h>
#include <stdlib.h>

#include "proto/proxy.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/unit.h"

/* clang-format off */
#define LITERAL(text) { (const uint8_t *)(text), sizeof(text) - 1 }
/* clang-format on */
#define V2 "\r\n\r\n\0\r\nQUIT\n"
#define V2_IPV4_PAIR "\xc0\x00\x02\x07\xc0\x00\x02\x01\x10\x92\x23\x2a"
#define IPV6(last) "\x20\x01\x0d\xb8\0\0\0\0\0\0\0\0\0\0\0" last
#define LONGEST_IPV6 "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"
#define OWN_ADDRESS "127.0.0.1:40000"

static const struct {
	struct bytes header;
	const char *client;
} good[] = {
	{ LITERAL("PROXY TCP4 192.0.2.7 192.0.2.1 4242 9002\r\n"), "192.0.2.7:4242" },
	{ LITERAL("PROXY TCP6 2001:db8::7 ::1 65535 0\r\n"), "[2001:db8::7]:65535" },
	{ LITERAL("PROXY TCP6 ::ffff:192.0.2.7 ::1 1 2\r\n"), "192.0.2.7:1" },
	{ LITERAL("PROXY UNKNOWN\r\n"), OWN_ADDRESS },
	{ LITERAL("PROXY UNKNOWN " LONGEST_IPV6 " " LONGEST_IPV6 " 65535 65535\r\n"), OWN_ADDRESS },
	{ LITERAL(V2 "\x21\x11\0\x0c" V2_IPV4_PAIR), "192.0.2.7:4242" },
	{ LITERAL(V2 "\x21\x11\0\x14" V2_IPV4_PAIR "\x01\0\x02h2\x04\0\0"), "192.0.2.7:4242" },
	{ LITERAL(V2 "\x21\x21\0\x24" IPV6("\x07") IPV6("\x01") "\0\x50\0\x51"),
	  "[2001:db8::7]:80" },
	{ LITERAL(V2 "\x21\x00\0\0"), OWN_ADDRESS },
	{ LITERAL(V2 "\x20\x00\0\0"), OWN_ADDRESS },
	{ LITERAL(V2 "\x20\x11\0\x0c" V2_IPV4_PAIR), OWN_ADDRESS },
};

static const struct bytes bad[] = {
	LITERAL("G"),
	LITERAL("\x16\x03\x01"),
	LITERAL("proxy UNKNOWN\r\n"),
	LITERAL("PROXY \n"),
	LITERAL("PROXY \r\n"),
	LITERAL("PROXY UNKNOWN\n"),
	LITERAL("PROXY UNKNOWNS\r\n"),
	LITERAL("PROXY UNKNOWN " LONGEST_IPV6 " " LONGEST_IPV6 " 65535 655350\r\n"),
	LITERAL("PROXY UDP4 192.0.2.7 192.0.2.1 1 2\r\n"),
	LITERAL("PROXY TCP4\r\n"),
	LITERAL("PROXY TCP4 192.0.2.7 192.0.2.1 1\r\n"),
	LITERAL("PROXY TCP4 192.0.2.7 192.0.2.1 1 2 \r\n"),
	LITERAL("PROXY TCP4 192.0.2.7  192.0.2.1 1 2\r\n"),
	LITERAL("PROXY TCP4 192.0.2.7 192.0.2.1 1 2\0\r\n"),
	LITERAL("PROXY TCP4 192.0.2.7 192.0.2.1 65536 2\r\n"),
	LITERAL("PROXY TCP4 192.0.2.7 192.0.2.1 -1 2\r\n"),
	LITERAL("PROXY TCP4 192.0.2.256 192.0.2.1 1 2\r\n"),
	LITERAL("PROXY TCP4 ::1 ::1 1 2\r\n"),
	LITERAL("PROXY TCP6 127.0.0.1 127.0.0.1 1 2\r\n"),
	LITERAL("\r\n\r\n\0\r\nQUIZ"),
	LITERAL(V2 "\x11\x11"),
	LITERAL(V2 "\x22\x11"),
	LITERAL(V2 "\x21\x41"),
	LITERAL(V2 "\x21\x13"),
	LITERAL(V2 "\x21\x11\0\0"),
	LITERAL(V2 "\x21\x21\0\x0c" V2_IPV4_PAIR),
};

static struct rig *start_behind_proxy(void **state)
{
	struct rig *rig = *state;

	rig->listeners[RIG_ECHO_TCP].preamble = &proxy_codec;
	rig->listeners[RIG_CHAT_TCP].preamble = &proxy_codec;
	rig->listeners[RIG_CHAT_TCP].anonymous = ANONYMOUS_LOCAL;
	rig_start(rig, 1);
	return rig;
}

/* As an engine does. */
static void arrive(struct rig *rig, struct rig_stream *client, struct bytes bytes)
{
	if (client->is_gone || bytes.len == 0)
		return;
	stream_received(&client->stream, stream_strip_preamble(&client->stream, bytes));
	rig_settle(rig);
}

static struct rig_stream *send_in_two(struct rig *rig, struct bytes bytes, size_t cut)
{
	struct rig_stream *client = rig_connect(rig, 0, RIG_ECHO_TCP, true);

	arrive(rig, client, bytes_of(bytes.data, cut));
	arrive(rig, client, bytes_after(bytes, cut));
	return client;
}

static void a_header_cut_anywhere_names_the_client_and_leaves_the_rest(void **state)
{
	static const char rest[] = "PROXY UNKNOWN\r\nhello";
	struct rig *rig = start_behind_proxy(state);

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		uint8_t input[256];
		size_t len = good[i].header.len + strlen(rest);

		bytes_copy(bytes_copy(input, good[i].header), bytes_of_text(rest));
		for (size_t cut = 0; cut < len; cut++) {
			struct rig_stream *client = send_in_two(rig, bytes_of(input, len), cut);

			assert_string_equal(rig_take(client), rest);
			assert_string_equal(endpoint_text(&client->stream.client).text,
					    good[i].client);
			assert_int_equal(client->stream.session.pinned, 0);
		}
	}
	assert_int_equal(rig_count(rig, proxy_headers), rig_count(rig, sessions_opened));
}

static void a_bad_header_cut_anywhere_ends_the_connection_in_silence(void **state)
{
	struct rig *rig = start_behind_proxy(state);

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		for (size_t cut = 0; cut < bad[i].len; cut++) {
			struct rig_stream *client = send_in_two(rig, bad[i], cut);

			assert_true(client->is_gone);
			assert_int_equal(client->received_len, 0);
		}
	}
	assert_int_equal(rig_count(rig, proxy_bad), rig_count(rig, sessions_opened));
}

static void the_longest_header_is_skipped_a_byte_at_a_time(void **state)
{
	static const uint8_t header[16 + UINT16_MAX] = V2 "\x21\x11\xff\xff" V2_IPV4_PAIR;
	struct rig *rig = start_behind_proxy(state);
	struct rig_stream *client = rig_connect(rig, 0, RIG_ECHO_TCP, true);

	for (size_t at = 0; at < sizeof(header); at++)
		arrive(rig, client, bytes_of(header + at, 1));
	arrive(rig, client, bytes_of_text("hello"));
	assert_string_equal(rig_take(client), "hello");
}

static bool may_join(struct rig *rig, bool proxy_is_local, const char *header)
{
	struct rig_stream *client = rig_connect(rig, 0, RIG_CHAT_TCP, proxy_is_local);

	rig_settle(rig);
	assert_string_equal(rig_take(client), "");
	arrive(rig, client, bytes_of_text(header));
	assert_string_not_equal(rig_take(client), "");
	return strstr(rig_say(rig, client, "/join lobby\n"), "* joined lobby");
}

static void the_greeting_waits_and_local_is_judged_on_the_header(void **state)
{
	struct rig *rig = start_behind_proxy(state);

	assert_true(may_join(rig, true, "PROXY TCP4 127.0.0.1 127.0.0.1 1 2\r\n"));
	assert_true(may_join(rig, true, "PROXY TCP6 ::1 ::1 1 2\r\n"));
	assert_true(may_join(rig, true, "PROXY UNKNOWN\r\n"));
	assert_false(may_join(rig, true, "PROXY TCP4 192.0.2.7 127.0.0.1 1 2\r\n"));
	assert_false(may_join(rig, false, "PROXY UNKNOWN\r\n"));
	assert_false(may_join(rig, false, "PROXY TCP4 127.0.0.1 127.0.0.1 1 2\r\n"));
}

static void a_header_that_is_missing_dribbled_or_cut_short_is_counted(void **state)
{
	struct rig *rig = start_behind_proxy(state);
	struct rig_stream *silent = rig_connect(rig, 0, RIG_CHAT_TCP, true);
	struct rig_stream *dribbler = rig_connect(rig, 0, RIG_CHAT_TCP, true);
	struct rig_stream *quitter = send_in_two(rig, bytes_of_text("PROXY TCP4"), 1);
	struct rig_stream *prompt = send_in_two(rig, good[0].header, 1);

	stream_ended(&quitter->stream);
	for (size_t at = 0; at < good[0].header.len; at++) {
		arrive(rig, dribbler, bytes_of(good[0].header.data + at, 1));
		rig_advance(rig, NS_PER_S);
	}
	assert_true(silent->is_gone && dribbler->is_gone && quitter->is_gone);
	assert_int_equal(silent->received_len + dribbler->received_len + quitter->received_len, 0);
	assert_int_equal(rig_count(rig, proxy_unfinished), 3);
	assert_string_equal(rig_say(rig, prompt, "still here"), "still here");
}

static void a_header_has_all_of_its_time(void **state)
{
	struct rig *rig = start_behind_proxy(state);
	const struct rig_stream *silent = rig_connect(rig, 0, RIG_CHAT_TCP, true);

	rig_advance(rig, rig->settings.request_ns - NS_PER_MS);
	assert_false(silent->is_gone);
	rig_advance(rig, 2 * NS_PER_MS);
	assert_true(silent->is_gone);
}

static void a_damaged_header_never_claims_more_than_there_is(void **state UNUSED)
{
	struct dice dice = dice_seeded(4);
	unsigned accepted = 0, refused = 0;

	for (unsigned round = 0; round < 100000; round++) {
		struct bytes model = good[dice_roll(&dice, ARRAY_SIZE(good))].header;
		uint8_t *input = malloc(model.len);
		struct proxy_header header;
		int rc;

		bytes_copy(input, model);
		dice_fill(&dice, input + dice_roll(&dice, model.len), 1);
		rc = proxy_parse(bytes_of(input, model.len), &header);
		assert_true(rc || (header.len > 0 && header.len <= model.len));
		accepted += rc == 0;
		refused += rc == -EBADMSG;
		free(input);
	}
	assert_true(accepted > 0 && refused > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_header_cut_anywhere_names_the_client_and_leaves_the_rest),
		rig_test(a_bad_header_cut_anywhere_ends_the_connection_in_silence),
		rig_test(the_longest_header_is_skipped_a_byte_at_a_time),
		rig_test(the_greeting_waits_and_local_is_judged_on_the_header),
		rig_test(a_header_that_is_missing_dribbled_or_cut_short_is_counted),
		rig_test(a_header_has_all_of_its_time),
		cmocka_unit_test(a_damaged_header_never_claims_more_than_there_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
