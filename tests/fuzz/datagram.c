/* The server's end of datagram chat, against a scripted client that starts out connected. */
#include "tests/fuzz/script.h"

static struct rig rig;
static struct actor actor;
static struct flow flow;
static unsigned worker, welcomes;
static uint8_t challenge[WIRE_TOKEN_BYTES];

static void hear(struct rig *server, const struct datagram *datagram)
{
	struct wire_packet packet = actor_hear(&actor, datagram->payload);

	assert_true(datagram->payload.len <= server->settings.datagram_bytes);
	if (packet.type == WIRE_COOKIE)
		assert_true(wire_parse_cookie(packet.body, &actor.id));
	if (packet.type == WIRE_CHALLENGE)
		memcpy(challenge, packet.body.data, sizeof(challenge));
	welcomes += packet.type == WIRE_WELCOME;
}

static void send_to_server(struct bytes datagram)
{
	datagram_received(rig_shard(&rig, worker), &(struct datagram){ flow, datagram });
	rig_settle(&rig);
}

static void let_time_pass(uint64_t ns)
{
	rig_advance(&rig, ns);
}

/* `terms` is padded with zeros, and starts with the nonce. */
static void connect_with(struct bytes terms)
{
	uint8_t body[2 * WIRE_CONNECT_BYTES] = { 0 };
	struct cursor nonce = cursor_over(bytes_of(body, sizeof(body)));

	terms.len = MIN(terms.len, sizeof(body));
	bytes_copy(body, terms);
	actor.id = wire_take_id(&nonce);
	actor.next_in = actor.next_out = actor.next_loose = 0;
	actor_send(&actor, WIRE_HELLO, bytes_of(body, WIRE_HELLO_BYTES));
	actor_send(&actor, WIRE_CONNECT, bytes_of(body, MAX(terms.len, WIRE_CONNECT_BYTES)));
}

/* To another port and worker, where it may answer the last challenge and hear somebody speak. */
static void move(struct cursor arguments)
{
	flow.remote.port = 40000 + cursor_u8(&arguments);
	worker = cursor_u8(&arguments) % rig.hub->shard_count;
	if (cursor_u8(&arguments))
		actor_send(&actor, WIRE_PROOF, bytes_of(challenge, sizeof(challenge)));
	if (arguments.rest.len)
		server_pass_by(&rig, arguments.rest);
}

void fuzz_datagram(struct bytes input)
{
	const struct ip loopback = ip_from_v4((uint8_t[]){ 127, 0, 0, 1 });

	actor = (struct actor){ .send = send_to_server,
				.wait = let_time_pass,
				.shake_hands = connect_with,
				.act = move };
	flow = (struct flow){ .listener = &rig.listeners[RIG_CHAT_UDP],
			      .local = loopback,
			      .remote = { loopback, 40000 } };
	worker = welcomes = 0;
	memset(challenge, 0, sizeof(challenge));
	server_init(&rig);
	rig.on_datagram = hear;
	server_start(&rig);
	connect_with(bytes_of(NULL, 0));
	assert_int_equal(welcomes, 1);
	actor_play(&actor, input);
	server_stop(&rig);
}
