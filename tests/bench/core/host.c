#include "tests/bench/core/host.h"

#include <err.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static uint64_t thread_cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
}

/* Without the program's own code, which is paged in as it first runs. */
static size_t resident_bytes(void)
{
	FILE *rollup = fopen("/proc/self/smaps_rollup", "re");
	char line[256];

	while (rollup && fgets(line, sizeof(line), rollup)) {
		if (strncmp(line, "Anonymous:", strlen("Anonymous:")) == 0) {
			fclose(rollup);
			return strtoul(line + strlen("Anonymous:"), NULL, 10) * KIB;
		}
	}
	errx(1, "cannot read /proc/self/smaps_rollup");
}

void host_begin_phase(struct host *host)
{
	host->cpu_ns = host->longest_turn_ns = 0;
	host->resident_before = resident_bytes();
}

void host_record(struct host *host, const char *name, double cpu_ns)
{
	json_object_set_new(host->phases, name, json_pack("{sf}", "cpu_ns", cpu_ns));
}

void host_end_phase(struct host *host, const char *name, uint64_t count)
{
	double grown = (double)resident_bytes() - (double)host->resident_before;

	json_object_set_new(host->phases, name,
			    json_pack("{sf sf sI}", "cpu_ns", (double)host->cpu_ns / (double)count,
				      "resident_bytes", grown / (double)count, "longest_turn_ns",
				      (json_int_t)host->longest_turn_ns));
	host_begin_phase(host);
}

static struct hub *make_hub(const struct host *host, unsigned workers)
{
	struct hub_setup setup = {
		.settings = &host->config->settings,
		.listeners = host->config->listeners,
		.listener_count = host->config->listener_count,
		.shard_count = workers,
		.now_ns = host->now_ns,
	};

	if (getentropy(&setup.secrets, sizeof(setup.secrets)))
		err(1, "getentropy");
	return hub_new(&setup);
}

void host_start(struct host *host, unsigned workers, const char *const *overrides, size_t count)
{
	struct config_source source = { .overrides = overrides, .override_count = count };
	struct error error;

	*host = (struct host){ .now_ns = NS_PER_S, .phases = json_object() };
	if (config_load(&source, &host->config, &error))
		errx(1, "%s", error.text);
	host_begin_phase(host);
	host->hub = make_hub(host, workers);
	if (!host->hub)
		errx(1, "no memory for %u workers", workers);
	for (unsigned i = 0; i < workers; i++)
		if (services_start(host->hub->shards[i], &error))
			errx(1, "%s", error.text);
}

void host_finish(struct host *host)
{
	for (unsigned i = 0; i < host->hub->shard_count; i++) {
		struct shard *shard = host->hub->shards[i];

		services_stop(shard);
		if (!list_is_empty(&shard->sessions) || shard->memory.held || shard->in_flight)
			errx(1, "worker %u still holds a session, memory or a parcel", i);
	}
	hub_free(host->hub);
	config_free(host->config);
	json_dumpf(host->phases, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
	putchar('\n');
	json_decref(host->phases);
}

struct shard *host_begin_turn(struct host *host, unsigned worker)
{
	struct shard *shard = host->hub->shards[worker];

	host->turn_started_ns = thread_cpu_ns();
	shard_begin_turn(shard, host->now_ns, (int64_t)(host->now_ns / NS_PER_S));
	return shard;
}

static void count_turn(struct host *host)
{
	uint64_t turn_ns = thread_cpu_ns() - host->turn_started_ns;

	host->cpu_ns += turn_ns;
	host->longest_turn_ns = MAX(host->longest_turn_ns, turn_ns);
}

void host_end_turn(struct host *host, struct shard *shard)
{
	shard_end_turn(shard);
	count_turn(host);
}

void host_end_input(struct host *host, struct shard *shard)
{
	publish_commit(shard);
	count_turn(host);
}

void host_settle(struct host *host)
{
	bool worked;

	do {
		worked = false;
		for (unsigned i = 0; i < host->hub->shard_count; i++) {
			if (shard_next_turn_ns(host->hub->shards[i]) > host->now_ns)
				continue;
			host_end_turn(host, host_begin_turn(host, i));
			worked = true;
		}
	} while (worked);
}
