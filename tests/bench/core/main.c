/* core-bench: the time and memory that the core takes by itself. docs/benchmarks.md has the method.
 */
#include <err.h>
#include <stdio.h>

#include "core/history.h"
#include "tests/bench/core/clients.h"
#include "tests/unit/support/dice.h"

/* What history keeps for one of these messages. */
#define BATCH_BYTES 256
#define CROWD_MESSAGES 4
#define SPREAD_ROOMS 32

static void start(struct host *host, unsigned workers, uint32_t sessions, uint64_t history_bytes)
{
	char connections[64], rooms[64], history[64];
	const char *overrides[] = { "listen.resp=unix:@core-bench", connections, rooms, history };

	snprintf(connections, sizeof(connections), "limits.connections=%u", sessions + 1);
	snprintf(rooms, sizeof(rooms), "limits.rooms=%u", sessions);
	snprintf(history, sizeof(history), "history.memory=%ju", (uintmax_t)history_bytes);
	host_start(host, workers, overrides, ARRAY_SIZE(overrides));
}

static void publish_at_random(struct host *host, const char *phase, uint32_t rooms, uint32_t bursts)
{
	struct dice dice = dice_seeded((uint32_t)json_object_size(host->phases));
	uint32_t picked[BURST];

	for (uint32_t burst = 0; burst < bursts; burst++) {
		for (unsigned i = 0; i < BURST; i++)
			picked[i] = dice_roll(&dice, rooms);
		host->now_ns += NS_PER_US;
		clients_publish(picked, BURST);
		host_settle(host);
	}
	host_end_phase(host, phase, (uint64_t)bursts * BURST);
}

static void sweep_history_away(struct host *host)
{
	uint64_t give_up_ns = host->now_ns + 3600 * NS_PER_S;

	while (history_used_bytes(host->hub)) {
		host->now_ns = shard_next_turn_ns(host->hub->shards[0]);
		if (host->now_ns > give_up_ns)
			errx(1, "the sweep leaves history that has expired");
		host_settle(host);
	}
}

/* Each session has a room of its own. The first publishes fill history, so the next must evict. */
static void run_rooms(struct host *host, uint32_t count)
{
	uint32_t bursts = count / 8 / BURST + 1;

	start(host, 1, count, (uint64_t)bursts * BURST * BATCH_BYTES);
	clients_init(host, count, 1);
	clients_connect();
	host_end_phase(host, "open", count);
	clients_subscribe();
	host_end_phase(host, "join", count);
	publish_at_random(host, "publish", count, bursts);
	publish_at_random(host, "evict", count, bursts);

	host->now_ns += NS_PER_S + MAX(host->config->settings.idle_ns,
				       host->config->settings.room_defaults.history_age_ns);
	host_settle(host);
	host_end_phase(host, "timers", count);
	sweep_history_away(host);
	host_end_phase(host, "sweep", count);
	clients_hang_up();
	host_end_phase(host, "close", count);
}

/* All the sessions are in one room. */
static void run_crowd(struct host *host, uint32_t count)
{
	start(host, 1, count, MIB);
	clients_init(host, count, count);
	clients_connect();
	host_begin_phase(host);
	clients_subscribe();
	host_end_phase(host, "join", count);
	for (unsigned i = 0; i < CROWD_MESSAGES; i++) {
		clients_publish(&(uint32_t){ 0 }, 1);
		host_settle(host);
	}
	host_end_phase(host, "deliver", (uint64_t)CROWD_MESSAGES * count);
	clients_hang_up();
	host_end_phase(host, "close", count);
}

/* Returns the time that publishing took, without the deliveries. */
static uint64_t publish_to_each_room(struct host *host)
{
	uint64_t before_ns = host->cpu_ns, publish_ns;
	uint32_t rooms[SPREAD_ROOMS];

	for (unsigned i = 0; i < SPREAD_ROOMS; i++)
		rooms[i] = i;
	clients_publish(rooms, SPREAD_ROOMS);
	publish_ns = host->cpu_ns - before_ns;
	host->cpu_ns = before_ns;
	host_settle(host);
	return publish_ns;
}

/* Every room has the same number of members on every worker. */
static void run_spread(struct host *host, unsigned workers, uint32_t room_size, uint32_t deliveries)
{
	uint32_t members = SPREAD_ROOMS * room_size, rounds = deliveries / members + 1;
	uint64_t publish_ns = 0;

	if (room_size % workers || room_size > CLIENTS_MAX / SPREAD_ROOMS)
		errx(EXIT_USAGE, "MEMBERS must be a multiple of WORKERS, and at most %u",
		     CLIENTS_MAX / SPREAD_ROOMS);
	start(host, workers, members, 256 * MIB);
	host_end_phase(host, "start", workers);
	clients_init(host, members, room_size);
	clients_connect();
	clients_subscribe();
	host_end_phase(host, "join", members);
	for (uint32_t i = 0; i < rounds; i++)
		publish_ns += publish_to_each_room(host);
	host_end_phase(host, "deliver", (uint64_t)rounds * members);
	host_record(host, "publish", (double)publish_ns / rounds / SPREAD_ROOMS);
	clients_hang_up();
}

static uint32_t number(const char *text, uint32_t most)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (*end || value < 1 || value > most)
		errx(EXIT_USAGE, "'%s' is not a number from 1 to %u", text, most);
	return (uint32_t)value;
}

int main(int argc, char **argv)
{
	struct host host;

	if (argc == 3 && strcmp(argv[1], "rooms") == 0)
		run_rooms(&host, number(argv[2], CLIENTS_MAX));
	else if (argc == 3 && strcmp(argv[1], "crowd") == 0)
		run_crowd(&host, number(argv[2], CLIENTS_MAX));
	else if (argc == 5 && strcmp(argv[1], "spread") == 0)
		run_spread(&host, number(argv[2], WORKERS_MAX), number(argv[3], CLIENTS_MAX),
			   number(argv[4], UINT32_MAX));
	else
		errx(EXIT_USAGE,
		     "give rooms SESSIONS, crowd SESSIONS or spread WORKERS MEMBERS DELIVERIES");
	host_finish(&host);
	return 0;
}
