/* How the server opens, moves and ends a datagram session. */
#include "proto/datagram/peer.h"
#include "tests/unit/support/datagram_script.h"
#include "tests/unit/support/unit.h"

#define LIFETIME_NS (COOKIE_LIFETIME_S * NS_PER_S)

static void hello_leaves_nothing_behind(void **state)
{
	struct rig *rig = *state;
	struct client *client = client_new(rig, "2001:db8::7");
	size_t used = rig_shard(rig, 0)->heap.used_bytes;

	assert_string_equal(client_hello(client), "COOKIE");
	assert_int_equal(rig_shard(rig, 0)->heap.used_bytes, used);
	assert_string_equal(client_ping(client), "RESET");
}

static void a_cookie_expires_even_across_the_wrap_of_its_clock(void **state)
{
	struct rig *rig = *state;
	struct client *prompt, *late;

	rig->now_ns = ((1 << 24) - 3) * NS_PER_S;
	prompt = client_new(rig, "192.0.2.7");
	late = client_new(rig, "192.0.2.8");
	client_hello(prompt);
	client_hello(late);
	rig_advance(rig, LIFETIME_NS - 1);
	assert_string_equal(client_connect(prompt), "WELCOME");
	rig_advance(rig, 1);
	assert_string_equal(client_connect(late), "RESET");
	assert_int_equal(rig_count(rig, drop_datagram_old_cookie), 1);
	rig->now_ns += (1 << 24) * NS_PER_S - LIFETIME_NS;
	assert_string_equal(client_connect(late), "RESET");
}

static void the_id_leads_to_its_worker(void **state)
{
	struct rig *rig = *state;
	struct client *client = client_new(rig, "192.0.2.7");

	client->worker = 1;
	client_hello(client);
	client->worker = 0;
	assert_string_equal(client_connect(client), "WELCOME");
	assert_string_equal(client_ping(client), "ACK:0");
	assert_int_equal(rig_count(rig, datagrams_handed_over), 2);
	client->worker = 1;
	assert_string_equal(client_connect(client), "WELCOME");
	assert_int_equal(rig_count(rig, sessions_opened), 1);
}

static void connect_never_opens_a_session_twice(void **state)
{
	struct rig *rig = *state;
	struct client *client = client_connected(rig);

	assert_string_equal(client_ask_close(client), "CLOSE:0");
	for (unsigned second = 0; second < 2 * COOKIE_LIFETIME_S; second++) {
		assert_string_equal(client_connect(client),
				    second < COOKIE_LIFETIME_S ? "CLOSE:0" : "RESET");
		rig_advance(rig, NS_PER_S);
	}
	assert_int_equal(rig_count(rig, sessions_opened), 1);
}

static void a_refused_connect_keeps_no_session(void **state)
{
	struct rig *rig = *state;
	struct client *client;

	rig->settings.connections = 1;
	client = client_new(rig, "192.0.2.7");
	client_hello(client);
	client->terms.name = bytes_of_text("two words");
	assert_string_equal(client_connect(client), "CLOSE:8");
	client->terms = (struct wire_connect){ .datagram_bytes = WIRE_DATAGRAM_MIN - 1 };
	assert_string_equal(client_connect(client), "CLOSE:8");
	client->terms.datagram_bytes = 0;
	client_connected(rig);
	assert_string_equal(client_connect(client), "CLOSE:6");
	assert_string_equal(client_ping(client), "RESET");
}

static const char *connect_afresh(struct client *client, uint32_t attempt)
{
	memcpy(client->terms.nonce.bytes, &attempt, sizeof(attempt));
	client_hello(client);
	return client_connect(client);
}

static void lingering_sessions_are_bounded(void **state)
{
	struct rig *rig = *state;
	struct client *client;
	uint32_t attempt = 0;

	rig->settings.connections = 1;
	client = client_new(rig, "192.0.2.7");
	while (attempt < 1 + PEERS_LINGERING) {
		assert_string_equal(connect_afresh(client, attempt++), "WELCOME");
		client_ask_close(client);
	}
	assert_string_equal(connect_afresh(client, attempt++), "CLOSE:6");
	assert_int_equal(rig_shard(rig, 0)->memory.held, 0);
	rig_advance(rig, LIFETIME_NS);
	assert_string_equal(connect_afresh(client, attempt), "WELCOME");
}

static void silence_ends_a_session_on_time(void **state)
{
	struct rig *rig = *state;
	struct client *client = client_connected(rig);

	for (unsigned i = 0; i < 3; i++) {
		rig_advance(rig, rig->settings.datagram_timeout_ns - NS_PER_MS);
		assert_string_equal(client_ping(client), "ACK:0");
	}
	rig_advance(rig, rig->settings.datagram_timeout_ns);
	assert_string_equal(client_heard(client), "CLOSE:1");
	assert_string_equal(client_ping(client), "CLOSE:1");
}

static void a_pause_of_the_network_is_not_silence(void **state)
{
	struct rig *rig = *state;
	struct client *client = client_connected(rig);

	rig->hub->paused_until_ns = NEVER;
	rig_advance(rig, 5 * rig->settings.datagram_timeout_ns / 2);
	rig->hub->paused_until_ns = rig->now_ns;
	rig_advance(rig, rig->settings.datagram_timeout_ns - NS_PER_MS);
	assert_string_equal(client_heard(client), "");
	rig_advance(rig, 2 * NS_PER_MS);
	assert_string_equal(client_heard(client), "CLOSE:1");
}

/* The same session, as seen from another address. */
static struct client *elsewhere(const struct client *client, const char *ip)
{
	struct client *other = client_new(client->rig, ip);

	other->id = client->id;
	other->next_out = client->next_out;
	other->next_in = client->next_in;
	return other;
}

static void a_session_moves_only_once_its_new_address_is_proved(void **state)
{
	struct client *old = client_in(*state, "room", WIRE_DELIVERY_ALL);
	struct client *new = elsewhere(old, "192.0.2.7"), *publisher = client_connected(*state);

	assert_string_equal(client_ping(new), "CHALLENGE");
	put_to(publisher, "room");
	put_publish(publisher, "hi");
	client_data(publisher);
	assert_string_equal(client_heard(old), "DATA(FROM MESSAGE:hi)");
	assert_string_equal(client_heard(new), "");
	assert_string_equal(client_prove(new, new->token), "PING DATA(FROM MESSAGE:hi)");
	assert_string_equal(client_ask_close(old), "");
	assert_string_equal(client_ping(new), "ACK:1");
}

static void a_proof_is_good_for_one_move_and_a_short_time(void **state)
{
	struct rig *rig = *state;
	struct client *home = client_connected(rig), *away = elsewhere(home, "192.0.2.7");

	client_ping(away);
	assert_string_equal(client_prove(away, away->token), "PING");
	client_ping(home);
	rig_advance(rig, LIFETIME_NS / 2);
	assert_string_equal(client_prove(home, home->token), "PING");
	assert_string_equal(client_prove(away, away->token), "");

	client_ping(away);
	rig_advance(rig, LIFETIME_NS);
	assert_string_equal(client_prove(away, away->token), "");
	assert_int_equal(rig_count(rig, drop_datagram_bad_proof), 2);
}

static void a_local_session_cannot_move_to_where_it_could_not_open(void **state)
{
	struct rig *rig = *state;
	struct client *local, *stranger;

	rig->listeners[RIG_CHAT_UDP].anonymous = ANONYMOUS_LOCAL;
	local = client_connected(rig);
	stranger = elsewhere(local, "192.0.2.7");
	client_ping(stranger);
	assert_string_equal(client_prove(stranger, stranger->token), "RESET");
	assert_string_equal(client_ping(local), "ACK:0");
	client_hello(stranger);
	assert_string_equal(client_connect(stranger), "CLOSE:7");
	assert_int_equal(rig_count(rig, refused_denied), 2);
}

static void answers_follow_the_newest_next_hop(void **state)
{
	struct client *client = client_connected(*state);

	client->flow.hop = (struct next_hop){ LINK_INTERFACE, { 2, 0, 0, 0, 0, 1 } };
	assert_string_equal(client_ping(client), "ACK:0");
	assert_memory_equal(&client->answered_by.hop, &client->flow.hop, sizeof(struct next_hop));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(hello_leaves_nothing_behind),
		rig_test(a_cookie_expires_even_across_the_wrap_of_its_clock),
		rig_test(the_id_leads_to_its_worker),
		rig_test(connect_never_opens_a_session_twice),
		rig_test(a_refused_connect_keeps_no_session),
		rig_test(lingering_sessions_are_bounded),
		rig_test(silence_ends_a_session_on_time),
		rig_test(a_pause_of_the_network_is_not_silence),
		rig_test(a_session_moves_only_once_its_new_address_is_proved),
		rig_test(a_proof_is_good_for_one_move_and_a_short_time),
		rig_test(a_local_session_cannot_move_to_where_it_could_not_open),
		rig_test(answers_follow_the_newest_next_hop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
