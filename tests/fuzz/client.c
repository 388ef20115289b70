/* libyodel, against a scripted server. The script also makes the calls that a program would. */
#include "client/client.h"

#include "base/utf8.h"
#include "tests/fuzz/script.h"
#include "tests/unit/support/dice.h"

#define TURNS_MAX 1000

enum call {
	CALL_JOIN,
	CALL_LEAVE,
	CALL_PAUSE,
	/* Each of the rest has an outcome. */
	CALL_PUBLISH,
	CALL_WHO,
	CALL_GET_LAST,
	CALL_CLEAR_LAST,
	CALL_SET_TOKEN,
	CALL_COUNT,
};

static struct client client;
static struct actor actor;
static struct dice dice;
static uint64_t now_ns, requests, outcomes;

static void hear(struct client *from UNUSED, struct bytes head, struct bytes body)
{
	uint8_t datagram[WIRE_DATAGRAM_MAX];
	struct writer out = writer_over(datagram, sizeof(datagram));

	writer_put(&out, head);
	writer_put(&out, body);
	actor_hear(&actor, writer_bytes(&out));
}

static void fill_random(struct client *from UNUSED, void *bytes, size_t len)
{
	dice_fill(&dice, bytes, len);
}

/* Reads all that a program may, and holds the library to one outcome a request, in order. */
static void on_event(void *context UNUSED, const struct yodel_event *event)
{
	const struct bytes fields[] = {
		bytes_of(event->room, event->room_len),
		bytes_of(event->data, event->data ? event->len : 0),
		bytes_of_text(event->pattern),
		bytes_of_text(event->name),
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		struct bytes copy = exact_copy(fields[i]);

		exact_free(&copy);
	}
	assert_true(utf8_is_valid(bytes_of_text(event->text)));
	assert_null(strpbrk(event->text, "\r\n\033"));
	if (event->type >= YODEL_PUBLISHED)
		assert_int_equal(event->tag, ++outcomes);
}

/* A deadline that stayed in the past would make a program spin. */
static void take_turns(void)
{
	for (unsigned turns = 0; turns == 0 || client_deadline_ns(&client) <= now_ns; turns++) {
		assert_true(turns < TURNS_MAX);
		client_advance(&client, now_ns);
	}
}

static void send_to_client(struct bytes datagram)
{
	client_receive(&client, datagram, now_ns);
	take_turns();
}

static void let_time_pass(uint64_t ns)
{
	now_ns += ns;
	take_turns();
}

static void welcome_with(struct bytes terms)
{
	static const struct wire_id id = { "a session's id" };

	actor.id = client.nonce;
	actor_send(&actor, WIRE_COOKIE, wire_id_bytes(&id));
	actor.id = id;
	actor.next_in = actor.next_out = actor.next_loose = 0;
	actor_send(&actor, WIRE_WELCOME, terms);
}

static int request(enum call call, const char *room, uint8_t flags, struct bytes message)
{
	const struct yodel_publish_options options = { .flags = flags & YODEL_PUBLISH_LAST_VALUE };

	if (call == CALL_PUBLISH)
		return client_publish(&client, room, message, requests + 1, &options);
	if (call == CALL_SET_TOKEN)
		return client_set_token(&client, "a.b.c", requests + 1);
	return client_query(&client, WIRE_WHO + (call - CALL_WHO), room, requests + 1);
}

static void make_call(struct cursor in)
{
	static const char *const rooms[] = { "r", "s", "*" };
	enum call call = cursor_u8(&in) % CALL_COUNT;
	const char *room = rooms[cursor_u8(&in) % ARRAY_SIZE(rooms)];
	uint8_t flags = cursor_u8(&in), delivery = cursor_u8(&in), after = cursor_u8(&in);

	if (call == CALL_JOIN)
		client_join(&client, room,
			    &(struct yodel_join_options){
				    .flags = flags, .delivery = delivery, .after = after });
	else if (call == CALL_LEAVE)
		client_leave(&client, room, flags);
	else if (call == CALL_PAUSE)
		client_set_paused(&client, flags);
	else
		requests += request(call, room, flags, in.rest) == 0;
	take_turns();
}

void fuzz_client(struct bytes input)
{
	static const struct client_ops ops = { hear, fill_random };
	struct error error;

	actor = (struct actor){ .is_server = true,
				.send = send_to_client,
				.wait = let_time_pass,
				.shake_hands = welcome_with,
				.act = make_call };
	dice = dice_seeded(1);
	now_ns = requests = outcomes = 0;
	assert_int_equal(
		client_init(&client, &ops, &(struct yodel_options){ .handler = on_event }, &error),
		0);
	let_time_pass(NS_PER_S);
	actor_play(&actor, input);
	client_close(&client);
	assert_int_equal(outcomes, requests);
	assert_int_equal(client.queued_bytes, 0);
}
