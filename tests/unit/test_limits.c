/* The limits for each source, on the publish rate, and on the time to show a token. */
#include <stdio.h>

#include "tests/unit/support/datagram_script.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"

#define POST "POST /rooms/r HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\n\r\nx"

static struct rig_stream *from(struct rig *rig, unsigned worker, const char *ip)
{
	return rig_connect_from(rig, worker, RIG_CHAT_TCP, ip);
}

static void hang_up(struct rig *rig, struct rig_stream *stream)
{
	session_abort(&stream->stream.session);
	rig_settle(rig);
}

static void a_source_is_an_address_or_a_64_on_all_workers(void **state)
{
	struct rig *rig = *state;

	rig->settings.source_connections = 2;
	rig_start(rig, 2);
	assert_true(from(rig, 0, "192.0.2.1") && from(rig, 1, "192.0.2.1"));
	assert_null(from(rig, 0, "192.0.2.1"));
	assert_non_null(from(rig, 0, "192.0.2.2"));
	assert_true(from(rig, 0, "2001:db8::1") && from(rig, 1, "2001:db8::ffff:0:0:2"));
	assert_null(from(rig, 1, "2001:db8::3"));
	assert_non_null(from(rig, 1, "2001:db8:0:1::1"));
	assert_int_equal(rig_count(rig, refused_source_full), 2);
}

static void this_host_and_trusted_proxies_are_spared(void **state)
{
	static const char *const spared[] = { "127.0.0.1", "::1", "::", "10.1.2.3" };
	struct rig *rig = *state;
	struct prefix_list *proxies = &rig->settings.trusted_proxies;

	rig->settings.source_connections = 1;
	assert_int_equal(prefix_parse(bytes_of_text("10.0.0.0/8"), &proxies->items[0]), 0);
	proxies->count = 1;
	rig_start(rig, 1);
	for (size_t i = 0; i < ARRAY_SIZE(spared); i++)
		assert_true(from(rig, 0, spared[i]) && from(rig, 0, spared[i]));
}

static void a_full_server_keeps_no_place_for_whom_it_refuses(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *only;

	rig->settings.source_connections = rig->settings.connections = 1;
	rig_start(rig, 1);
	only = from(rig, 0, "192.0.2.1");
	assert_null(from(rig, 0, "192.0.2.2"));
	hang_up(rig, only);
	assert_non_null(from(rig, 0, "192.0.2.2"));
}

/* The limit changes as by reloads, and one who came while it was off is never counted. */
static void places_follow_a_model(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *streams[200] = { 0 };
	bool is_counted[ARRAY_SIZE(streams)];
	uint64_t places[40] = { 0 }, *limit = &rig->settings.source_connections;
	struct dice dice = dice_seeded(6);

	rig_start(rig, 2);
	for (unsigned step = 0; step < 20000; step++) {
		size_t slot = dice_roll(&dice, ARRAY_SIZE(streams));
		size_t source = slot % ARRAY_SIZE(places);
		char ip[INET6_ADDRSTRLEN];

		if (step % 500 == 0)
			*limit = dice_roll(&dice, 4);
		if (streams[slot]) {
			hang_up(rig, streams[slot]);
			places[source] -= is_counted[slot];
			streams[slot] = NULL;
			continue;
		}
		snprintf(ip, sizeof(ip), "2001:db8:%zx::%zx", source, slot);
		streams[slot] = from(rig, step % 2, ip);
		assert_int_equal(streams[slot] != NULL, !*limit || places[source] < *limit);
		is_counted[slot] = streams[slot] && *limit;
		places[source] += is_counted[slot];
	}
	assert_true(rig_count(rig, refused_source_full) > 1000);
}

static const char *connect_datagrams(struct client *client)
{
	client_hello(client);
	return client_connect(client);
}

static const char *move(struct client *client, const char *ip)
{
	assert_int_equal(ip_parse(ip, &client->flow.remote.ip), 0);
	client_ping(client);
	return client_prove(client, client->token);
}

static void a_datagram_session_takes_its_place_along(void **state)
{
	struct rig *rig = *state;
	struct client *client;

	rig->settings.source_connections = 1;
	client = client_new(rig, "2001:db8:1::1");
	assert_string_equal(connect_datagrams(client), "WELCOME");
	assert_null(from(rig, 1, "2001:db8:1::1"));
	assert_non_null(from(rig, 1, "2001:db8:2::1"));
	assert_string_equal(connect_datagrams(client_new(rig, "2001:db8:2::1")), "CLOSE:6");

	assert_string_equal(move(client, "2001:db8:1::2"), "PING");
	assert_string_equal(move(client, "2001:db8:2::1"), "RESET");
	assert_null(from(rig, 1, "2001:db8:1::1"));
	assert_string_equal(move(client, "2001:db8:3::1"), "PING");
	assert_non_null(from(rig, 1, "2001:db8:1::1"));
	assert_null(from(rig, 1, "2001:db8:3::1"));
	rig_advance(rig, rig->settings.datagram_timeout_ns);
	assert_non_null(from(rig, 1, "2001:db8:3::1"));
}

static struct rig_stream *start_publisher(struct rig *rig, uint64_t rate, uint64_t burst)
{
	struct rig_stream *publisher;

	rig->settings.publish_rate = rate;
	rig->settings.publish_burst = burst;
	rig_start(rig, 2);
	publisher = from(rig, 0, "127.0.0.1");
	rig_say(rig, publisher, "/join r\n");
	return publisher;
}

static void a_burst_passes_and_the_rest_waits_its_turn(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher = start_publisher(rig, 10, 3);
	struct rig_stream *member = probe_member(rig, 1, "r");

	rig_say(rig, publisher, "a\nb\nc\n");
	assert_string_equal(rig_take(member), "r#1 a\nr#2 b\nr#3 c\n");
	assert_int_equal(rig_count(rig, publish_rate_pauses), 0);
	rig_say(rig, publisher, "d\ne\n");
	assert_false(stream_wants_input(&publisher->stream));
	assert_int_equal(rig_count(rig, publish_rate_pauses), 1);
	rig_advance(rig, 99 * NS_PER_MS);
	assert_string_equal(rig_take(member), "");
	rig_advance(rig, NS_PER_MS);
	assert_string_equal(rig_take(member), "r#4 d\n");
	stream_ended(&publisher->stream);
	rig_advance(rig, 100 * NS_PER_MS);
	assert_string_equal(rig_take(member), "r#5 e\n");
}

static void a_publisher_at_the_rate_is_never_paused_and_leaves_nothing(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher = start_publisher(rig, 100, 1);

	for (unsigned i = 0; i < 300; i++) {
		rig_say(rig, publisher, "a\n");
		rig_advance(rig, 10 * NS_PER_MS);
	}
	assert_int_equal(rig_count(rig, messages_published), 300);
	assert_int_equal(rig_count(rig, publish_rate_pauses), 0);
	assert_int_equal(rig_shard(rig, 0)->paces.count, 0);
}

static void flood(struct rig *rig, struct rig_stream *publisher, unsigned count)
{
	while (count--)
		rig_say(rig, publisher, "a\n");
}

static void a_flood_gets_the_rate_and_holds_up_no_other(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher = start_publisher(rig, 5000, 0);

	flood(rig, publisher, 20000);
	assert_int_equal(rig_count(rig, messages_published), 5000);
	rig_advance(rig, 2 * NS_PER_S);
	assert_int_equal(rig_count(rig, messages_published), 15000);
	rig_say(rig, from(rig, 0, "127.0.0.1"), "/join r\nb\n");
	assert_int_equal(rig_count(rig, messages_published), 15001);
	hang_up(rig, publisher);
	assert_int_equal(rig_shard(rig, 0)->paces.count, 1);
}

static void a_new_rate_applies_to_one_who_waits(void **state)
{
	struct rig *rig = *state;

	flood(rig, start_publisher(rig, 1, 100), 1000);
	rig->settings.publish_rate = 100;
	rig_advance(rig, 2 * NS_PER_S);
	assert_int_equal(rig_count(rig, messages_published), 200);
	rig->settings.publish_rate = 0;
	rig_advance(rig, 10 * NS_PER_MS);
	assert_int_equal(rig_count(rig, messages_published), 1000);
}

static void loose_publishes_over_the_rate_are_dropped(void **state)
{
	struct rig *rig = *state;
	struct client *client;

	rig->settings.publish_rate = 2;
	client = client_connected(rig);
	put_to(client, "r");
	for (unsigned i = 0; i < 3; i++)
		put_publish(client, "a");
	client_loose(client);
	rig_advance(rig, NS_PER_S);
	assert_int_equal(rig_count(rig, messages_published), 2);
	assert_int_equal(rig_count(rig, drop_publish_rate), 1);
}

static bool posts(struct rig *rig, unsigned worker, const char *ip)
{
	return strstr(rig_say(rig, rig_connect_from(rig, worker, RIG_HTTP_TCP, ip), POST), " 200 ");
}

static void http_gains_nothing_by_reconnecting(void **state)
{
	struct rig *rig = *state;

	rig->settings.publish_rate = 2;
	rig_start(rig, 2);
	assert_true(posts(rig, 0, "192.0.2.1") && posts(rig, 1, "192.0.2.1"));
	assert_false(posts(rig, 0, "192.0.2.1"));
	assert_true(posts(rig, 0, "192.0.2.2"));
	rig_advance(rig, 499 * NS_PER_MS);
	assert_false(posts(rig, 1, "192.0.2.1"));
	rig_advance(rig, NS_PER_MS);
	assert_true(posts(rig, 1, "192.0.2.1"));
	assert_int_equal(rig_count(rig, refused_publish_rate), 2);
	assert_int_equal(rig_shard(rig, 0)->paces.count, 0);
}

static void start_for_strangers(struct rig *rig)
{
	rig->settings.auth_ns = 10 * NS_PER_S;
	for (unsigned i = 0; i < RIG_LISTENERS; i++)
		rig->listeners[i].anonymous = ANONYMOUS_LOCAL;
	rig_start(rig, 1);
}

static void talking_does_not_put_off_the_time_for_a_token(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *line, *resp;

	start_for_strangers(rig);
	line = rig_connect(rig, 0, RIG_CHAT_TCP, false);
	resp = rig_connect(rig, 0, RIG_RESP_TCP, false);
	for (unsigned i = 0; i < 9; i++) {
		rig_advance(rig, 1111 * NS_PER_MS);
		rig_say(rig, line, "/help\n");
		rig_say(rig, resp, i % 2 ? "NG\r\n" : "PI");
	}
	assert_int_equal(rig_count(rig, closed_no_token), 0);
	rig_advance(rig, NS_PER_MS);
	assert_int_equal(rig_count(rig, closed_no_token), 2);
	assert_non_null(strstr(rig_take(line), "limits.auth_time"));
	assert_non_null(strstr(rig_take(resp), "limits.auth_time"));
}

static void those_who_need_no_token_have_no_deadline(void **state)
{
	struct rig *rig = *state;

	start_for_strangers(rig);
	rig_connect(rig, 0, RIG_CHAT_TCP, true);
	rig_connect(rig, 0, RIG_ECHO_TCP, false);
	rig_connect(rig, 0, RIG_HTTP_TCP, false);
	rig_advance(rig, 60 * NS_PER_S);
	assert_int_equal(rig->hub->usage.sessions, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_source_is_an_address_or_a_64_on_all_workers),
		rig_test(this_host_and_trusted_proxies_are_spared),
		rig_test(a_full_server_keeps_no_place_for_whom_it_refuses),
		rig_test(places_follow_a_model),
		rig_test(a_datagram_session_takes_its_place_along),
		rig_test(a_burst_passes_and_the_rest_waits_its_turn),
		rig_test(a_publisher_at_the_rate_is_never_paused_and_leaves_nothing),
		rig_test(a_flood_gets_the_rate_and_holds_up_no_other),
		rig_test(a_new_rate_applies_to_one_who_waits),
		rig_test(loose_publishes_over_the_rate_are_dropped),
		rig_test(http_gains_nothing_by_reconnecting),
		rig_test(talking_does_not_put_off_the_time_for_a_token),
		rig_test(those_who_need_no_token_have_no_deadline),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
