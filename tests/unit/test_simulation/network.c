/* What lies between the players and the workers. */
#include "tests/unit/test_simulation/world.h"

/* Somebody who replays what others sent, from an address that never proves itself. */
#define STRANGER_PORT 666

static void enqueue(struct world *world, const struct packet *packet, uint64_t delay_us)
{
	struct network *network = &world->network;

	if (network->count == PACKETS_MAX)
		return;
	network->packets[network->count] = *packet;
	network->packets[network->count++].due_ns = world->rig.now_ns + delay_us * NS_PER_US;
}

void network_send(struct world *world, bool to_server, uint16_t port, struct bytes head,
		  struct bytes body)
{
	struct network *network = &world->network;
	struct packet packet = { .to_server = to_server, .port = port, .len = head.len + body.len };
	struct dice *dice = &world->dice;

	expect(world, packet.len <= world->rig.settings.datagram_bytes);
	bytes_copy(bytes_copy(packet.bytes, head), body);
	if (world->is_healing) {
		enqueue(world, &packet, 0);
		return;
	}
	if (!dice_chance(dice, network->loss_percent))
		enqueue(world, &packet, dice_roll(dice, network->jitter_us + 1));
	if (dice_chance(dice, network->repeat_percent))
		enqueue(world, &packet, dice_roll(dice, chance_in(world, 10) ? 1000000 : 10000));
	if (to_server && chance_in(world, 50)) {
		packet.port = STRANGER_PORT;
		enqueue(world, &packet, dice_roll(dice, 10000));
	}
}

static void send_from_server(struct rig *rig, const struct datagram *datagram)
{
	struct world *world = container_of(rig, struct world, rig);
	uint16_t port = datagram->flow.remote.port;

	if (port != STRANGER_PORT) {
		network_send(world, false, port, datagram->payload, bytes_of(NULL, 0));
		return;
	}
	expect(world, datagram->payload.len <= world->network.stranger_allowance);
	world->network.stranger_allowance -= datagram->payload.len;
}

void network_start(struct world *world)
{
	world->rig.on_datagram = send_from_server;
}

/* Returns false while the packet has to wait for its worker. */
static bool reach_server(struct world *world, const struct packet *packet)
{
	unsigned worker = (packet->port + world->network.steering) % world->workers;
	struct datagram datagram = {
		.flow = { .listener = &world->rig.listeners[RIG_CHAT_UDP],
			  .local = ip_from_v4("\xc0\x00\x02\x01"),
			  .remote = { ip_from_v4("\xc0\x00\x02\x02"), packet->port } },
		.payload = bytes_of(packet->bytes, packet->len),
	};

	if (worker_is_stalled(world, worker))
		return false;
	if (packet->port == STRANGER_PORT)
		world->network.stranger_allowance += packet->len;
	datagram_received(rig_shard(&world->rig, worker), &datagram);
	return true;
}

static void reach_player(struct world *world, const struct packet *packet)
{
	struct player *player = &world->players[packet->port % PLAYERS];

	ledger_catch_up(world);
	if (player->port == packet->port && world->rig.now_ns >= player->frozen_until_ns)
		client_receive(&player->client, bytes_of(packet->bytes, packet->len),
			       world->rig.now_ns);
}

/* What is sent meanwhile joins the end of the array, and waits for the next step. */
void network_deliver(struct world *world)
{
	struct network *network = &world->network;
	unsigned offered = network->count, kept = 0;

	for (unsigned i = 0; i < network->count; i++) {
		const struct packet *packet = &network->packets[i];
		bool is_due = i < offered && packet->due_ns <= world->rig.now_ns;

		if (is_due && !packet->to_server)
			reach_player(world, packet);
		else if ((!is_due || !reach_server(world, packet)) && kept++ != i)
			network->packets[kept - 1] = *packet;
	}
	network->count = kept;
}

void network_misbehave(struct world *world)
{
	static const unsigned losses[] = { 0, 1, 10, 10, 30, 60 };
	struct network *network = &world->network;

	if (world->step == 0 || chance_in(world, 300)) {
		network->loss_percent = losses[dice_roll(&world->dice, ARRAY_SIZE(losses))];
		network->repeat_percent = dice_roll(&world->dice, 10);
		network->jitter_us = 1U << dice_roll(&world->dice, 15);
	}
	if (chance_in(world, 100))
		network->steering++;
}
