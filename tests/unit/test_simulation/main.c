/* Runs SEEDS seeds (200), starting from SEED (1). */
#include <stdio.h>

#include "tests/unit/test_simulation/world.h"

#define FAULTY_STEPS 2000
#define HEALING_STEPS_MAX 5000
#define CALM_STEPS 20 /* in a row with everyone content, so that late packets land too */

/* The faults that the seeds must have met between them, for a pass to mean anything. */
static const enum counter hardships[] = {
	COUNTER_datagram_repairs,
	COUNTER_datagram_probes,
	COUNTER_datagram_parity_recoveries,
	COUNTER_datagram_migrations,
	COUNTER_datagrams_handed_over,
	COUNTER_drop_datagram_repeated,
	COUNTER_datagram_too_large_notices,
	COUNTER_publisher_pauses,
	COUNTER_batches_crossed,
	COUNTER_closed_slow,
	COUNTER_closed_memory,
	COUNTER_closed_idle,
	COUNTER_resumes,
	COUNTER_gaps,
	COUNTER_history_evicted,
	COUNTER_messages_superseded,
};

static uint64_t pick(struct world *world, uint64_t a, uint64_t b, uint64_t c)
{
	const uint64_t choices[] = { a, b, c };

	return choices[dice_roll(&world->dice, ARRAY_SIZE(choices))];
}

static void choose_settings(struct world *world)
{
	struct settings *settings = &world->rig.settings;

	settings->datagram_timeout_ns = 400 * NS_PER_MS;
	settings->credit_bytes = pick(world, 1, 2 * KIB, 256 * KIB);
	settings->room_defaults.history_messages = pick(world, 0, 20, 1000);
	world->is_roomy = chance_in(world, 3);
	if (world->is_roomy)
		return;
	settings->backlog_bytes = pick(world, 8 * KIB, 32 * KIB, MIB);
	settings->memory_bytes = pick(world, 192 * KIB, GIB, GIB);
	settings->history_bytes = pick(world, 2 * KIB, 64 * KIB, GIB);
	settings->last_value_bytes = pick(world, 512, MIB, MIB);
	settings->room_defaults.history_age_ns = pick(world, 50 * NS_PER_MS, NS_PER_S, NEVER);
}

static void create(struct world *world, unsigned seed)
{
	memset(world, 0, sizeof(*world));
	world->seed = seed;
	world->dice = dice_seeded(seed);
	world->workers = 1 + dice_roll(&world->dice, WORKERS);
	rig_init(&world->rig);
	choose_settings(world);
	network_start(world);
	rig_start(&world->rig, world->workers + 1);
	ledger_start(world);
	for (unsigned i = 0; i < PLAYERS; i++)
		player_start(world, i);
}

/* A backlog may pass its limit by one batch. */
static void check_bounds(struct world *world, const struct shard *shard)
{
	const struct settings *settings = shard->settings;
	uint64_t charged = 0;

	list_for_each (node, &shard->sessions) {
		const struct session *session = container_of(node, struct session, in_shard);

		expect(world, session->output.unsent < settings->backlog_bytes + 2 * DRAFT_BYTES);
		charged += session->pinned;
	}
	expect(world, shard->memory.held <= charged);
	expect(world, shard->memory.held <= 2 * settings->memory_bytes);
	expect(world, shard->hub->usage.history_bytes <= settings->history_bytes);
	expect(world, shard->hub->usage.last_value_bytes <= settings->last_value_bytes);
}

static void run_workers(struct world *world)
{
	unsigned first = dice_roll(&world->dice, world->workers);

	for (unsigned i = 0; i < world->workers; i++) {
		unsigned worker = (first + i) % world->workers;

		if (chance_in(world, 500))
			world->stalled_until_ns[worker] =
				world->rig.now_ns + dice_roll(&world->dice, 100) * NS_PER_MS;
		if (worker_is_stalled(world, worker))
			continue;
		for (unsigned turns = 1 + dice_roll(&world->dice, 8); turns; turns--)
			rig_turn(&world->rig, worker);
		check_bounds(world, rig_shard(&world->rig, worker));
	}
	rig_turn(&world->rig, world->workers);
	ledger_catch_up(world);
}

static void take_step(struct world *world)
{
	world->rig.now_ns += dice_roll(&world->dice, (world->is_healing ? 10 : 2) * NS_PER_MS);
	network_misbehave(world);
	network_deliver(world);
	for (unsigned i = 0; i < TYPISTS; i++)
		typist_step(world, &world->typists[i]);
	run_workers(world);
	for (unsigned i = 0; i < PLAYERS; i++)
		player_step(&world->players[i]);
	world->step++;
}

static bool everyone_is_content(const struct world *world)
{
	for (unsigned i = 0; i < PLAYERS; i++)
		if (!player_is_content(&world->players[i]))
			return false;
	for (unsigned i = 0; i < TYPISTS; i++)
		if (!typist_is_content(world, &world->typists[i]))
			return false;
	return true;
}

static void live(struct world *world)
{
	while (world->step < FAULTY_STEPS)
		take_step(world);
	world->is_healing = true;
	for (unsigned calm = 0; calm < CALM_STEPS;
	     calm = everyone_is_content(world) ? calm + 1 : 0) {
		expect(world, world->step < FAULTY_STEPS + HEALING_STEPS_MAX);
		take_step(world);
	}
	ledger_audit(world);
}

static void destroy(struct world *world)
{
	for (unsigned i = 0; i < PLAYERS; i++)
		client_close(&world->players[i].client);
	rig_stop(&world->rig);
}

static unsigned from_environment(const char *name, unsigned otherwise)
{
	const char *text = getenv(name);

	return text ? (unsigned)strtoul(text, NULL, 10) : otherwise;
}

static void the_promises_hold_through_every_fault(void **state UNUSED)
{
	static struct world world;
	unsigned first = from_environment("SEED", 1), count = from_environment("SEEDS", 200);
	uint64_t met[ARRAY_SIZE(hardships)] = { 0 };

	for (unsigned seed = first; seed < first + count; seed++) {
		fprintf(stderr, "SEED=%u\r", seed); /* for a crash, which cannot say it */
		create(&world, seed);
		live(&world);
		for (size_t i = 0; i < ARRAY_SIZE(hardships); i++)
			met[i] += rig_counter(&world.rig, hardships[i]);
		destroy(&world);
	}
	for (size_t i = 0; count >= 100 && i < ARRAY_SIZE(hardships); i++)
		if (!met[i])
			fail_msg("no seed led to %s", counter_info[hardships[i]].name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_promises_hold_through_every_fault),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
