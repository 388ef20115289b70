/* A client on libyodel that joins, leaves, publishes, freezes, moves and crashes at random. */
#include <errno.h>

#include "tests/unit/test_simulation/world.h"

#define FIRST_PORT (400 * PLAYERS)

static bool is_same(struct position a, struct position b)
{
	return a.epoch == b.epoch && a.sequence == b.sequence;
}

static void take_joined(struct player *player, struct seat *seat, const struct yodel_event *event)
{
	struct position position = position_from_public(event->position);

	expect(player->world, seat->is_wanted && !seat->is_joined);
	seat->awaits_gap = seat->has_position && !is_same(position, seat->position);
	seat->awaits_last_value &= !seat->has_position;
	seat->asked = seat->position;
	seat->is_joined = seat->has_position = true;
	seat->is_latest = event->flags & YODEL_EVENT_LATEST;
	seat->position = position;
	seat->joined_step = player->world->step;
}

/* A gap that history could have filled is a fault too. */
static void take_gap(struct world *world, struct seat *seat)
{
	uint64_t kept = world->rig.settings.room_defaults.history_messages;

	expect(world, seat->awaits_gap || seat->awaits_last_value);
	expect(world, !world->is_roomy || !seat->awaits_gap ||
			      seat->asked.epoch != seat->position.epoch ||
			      seat->position.sequence - seat->asked.sequence > kept);
	seat->awaits_gap = false;
}

static void take_message(struct player *player, unsigned room, const struct yodel_event *event)
{
	struct world *world = player->world;
	struct seat *seat = &player->seats[room];
	struct position position = position_from_public(event->position);
	const struct message *message = ledger_at(world, room, position);

	if (event->type == YODEL_TOO_LARGE)
		expect(world,
		       event->len == message->len && event->len > player->client.message_max);
	else
		expect(world,
		       bytes_equal(bytes_of(event->data, event->len), ledger_text(world, message)));
	expect(world,
	       seat->is_joined && !seat->awaits_gap && position.epoch == seat->position.epoch);

	if (position.sequence <= seat->position.sequence) {
		/* The last value, whose followers the gap stood for. */
		expect(world, seat->awaits_last_value && message->is_last_value);
	} else {
		expect(world, seat->is_latest || position.sequence == seat->position.sequence + 1);
		seat->position = position;
	}
	seat->awaits_last_value = false;
	if (!seat->is_latest && message->stored_step > seat->joined_step)
		ledger_check_order(world, player->newest_from, message);
}

static void take_outcome(struct player *player, const struct yodel_event *event)
{
	struct world *world = player->world;
	struct message *message = &world->ledger.messages[event->tag - 1];

	expect(world, player->outcomes_due-- > 0 && event->tag > player->last_outcome);
	player->last_outcome = (unsigned)event->tag;
	message->must_not_be_stored = event->type == YODEL_REFUSED;
	if (event->type == YODEL_PUBLISHED)
		expect(world, message->is_stored && is_same(message->position,
							    position_from_public(event->position)));
}

static void on_event(void *context, const struct yodel_event *event)
{
	struct player *player = context;
	struct world *world = player->world;
	unsigned room = *event->room ? ledger_room(world, bytes_of_text(event->room)) : 0;

	expect(world, event->type != YODEL_CLOSED && event->type != YODEL_JOIN_REFUSED);
	expect(world, event->reason != YODEL_REASON_BAD_SERVER);
	if (event->type == YODEL_JOINED)
		take_joined(player, &player->seats[room], event);
	else if (event->type == YODEL_GAP)
		take_gap(world, &player->seats[room]);
	else if (event->type == YODEL_MESSAGE || event->type == YODEL_TOO_LARGE)
		take_message(player, room, event);
	else if (event->tag)
		take_outcome(player, event);
	for (unsigned i = 0; event->type == YODEL_DISCONNECTED && i < ROOMS; i++)
		player->seats[i].is_joined = false;
}

static void send_datagram(struct client *client, struct bytes head, struct bytes body)
{
	struct player *player = container_of(client, struct player, client);

	network_send(player->world, true, player->port, head, body);
}

static void make_random(struct client *client, void *bytes, size_t len)
{
	dice_fill(&container_of(client, struct player, client)->world->dice, bytes, len);
}

static void boot(struct player *player)
{
	static const struct client_ops ops = { send_datagram, make_random };
	struct world *world = player->world;
	struct yodel_options options = {
		.handler = on_event,
		.context = player,
		.queue_bytes = 32 * KIB,
		.flags = chance_in(world, 3) ? YODEL_OPEN_FEC : 0,
		.datagram_bytes = chance_in(world, 4) ? WIRE_DATAGRAM_MIN : 0,
	};
	struct error error;

	expect(world, client_init(&player->client, &ops, &options, &error) == 0);
}

void player_start(struct world *world, unsigned index)
{
	world->players[index].world = world;
	world->players[index].port = (uint16_t)(FIRST_PORT + index);
	boot(&world->players[index]);
}

/* From the position that it remembers, if it does. */
static void join(struct player *player, unsigned room)
{
	struct world *world = player->world;
	struct seat *seat = &player->seats[room];
	struct yodel_join_options options = {
		.flags = chance_in(world, 2) ? YODEL_JOIN_PRESENCE : 0,
		.delivery = chance_in(world, 5) ? YODEL_DELIVERY_LATEST : YODEL_DELIVERY_ALL,
		.after = seat->has_position ? YODEL_AFTER_POSITION : YODEL_AFTER_NOW,
		.position = position_to_public(seat->position),
	};

	seat->is_wanted = true;
	seat->is_joined = false;
	seat->awaits_last_value = !seat->has_position && chance_in(world, 2);
	if (seat->awaits_last_value)
		options.after = YODEL_AFTER_LAST_VALUE;
	expect(world, client_join(&player->client, room_names[room], &options) == 0);
}

static void join_or_leave(struct player *player, unsigned room)
{
	struct seat *seat = &player->seats[room];

	if (!seat->is_wanted) {
		join(player, room);
	} else if (chance_in(player->world, 5)) {
		expect(player->world, client_leave(&player->client, room_names[room], 0) == 0);
		seat->is_wanted = seat->is_joined = false;
		seat->has_position &= chance_in(player->world, 2);
	}
}

static void crash(struct player *player)
{
	client_close(&player->client);
	expect(player->world, player->outcomes_due == 0);
	player->port += PLAYERS;
	boot(player);
	for (unsigned room = 0; room < ROOMS; room++)
		if (player->seats[room].is_wanted)
			join(player, room);
}

static void publish_one(struct player *player, unsigned room)
{
	struct world *world = player->world;
	struct message *message = ledger_invent(world, room, 1300);
	struct yodel_publish_options options = { 0 };
	int result;

	message->is_loose = chance_in(world, 10);
	message->is_last_value = chance_in(world, 20);
	options.flags = (message->is_loose ? YODEL_PUBLISH_NO_ACK : 0) |
			(message->is_last_value ? YODEL_PUBLISH_LAST_VALUE : 0);
	result = client_publish(&player->client, room_names[room], ledger_text(world, message),
				world->ledger.count, &options);
	expect(world, result == 0 || result == -EAGAIN || message->is_loose);
	message->must_not_be_stored = result != 0;
	player->outcomes_due += result == 0 && !message->is_loose;
}

static void act(struct player *player)
{
	struct world *world = player->world;
	struct dice *dice = &world->dice;

	if (chance_in(world, 30))
		join_or_leave(player, dice_roll(dice, ROOMS));
	if (chance_in(world, 40))
		for (unsigned burst = dice_roll(dice, 20); burst; burst--)
			publish_one(player, dice_roll(dice, ROOMS));
	if (chance_in(world, 500))
		player->port += PLAYERS;
	if (chance_in(world, 1500))
		crash(player);
	if (chance_in(world, 1000))
		player->frozen_until_ns = world->rig.now_ns + dice_roll(dice, 600) * NS_PER_MS;
	if (world->is_healing || chance_in(world, 100))
		client_set_paused(&player->client, chance_in(world, 5));
}

void player_step(struct player *player)
{
	struct world *world = player->world;

	if (world->rig.now_ns < player->frozen_until_ns)
		return;
	act(player);
	client_advance(&player->client, world->rig.now_ns);
	for (unsigned room = 0; room < ROOMS; room++)
		expect(world, !player->seats[room].awaits_gap);
}

/* A room that has had no message in its present life is at sequence 0 of a later epoch. */
static bool is_up_to_date(const struct ledger *ledger, unsigned room, struct position position)
{
	unsigned len = ledger->room_len[room];
	struct position newest =
		len ? ledger->rooms[room][len - 1]->position : (struct position){ 0 };

	return is_same(position, newest) ||
	       (position.epoch > newest.epoch && position.sequence == 0);
}

bool player_is_content(const struct player *player)
{
	for (unsigned room = 0; room < ROOMS; room++) {
		const struct seat *seat = &player->seats[room];

		if (seat->is_wanted && !(seat->is_joined && is_up_to_date(&player->world->ledger,
									  room, seat->position)))
			return false;
	}
	return player->outcomes_due == 0;
}
