/* The real core, with the daemon's settings, on a fake clock and with no I/O.
 *
 * All its workers run on the calling thread, whose CPU time is what gets measured. Any failure ends
 * the program.
 */
#pragma once

#include <jansson.h>

#include "control/config/config.h"
#include "core/shard.h"

struct host {
	struct config *config;
	struct hub *hub;
	uint64_t now_ns;

	/* Since the last host_end_phase(). */
	uint64_t cpu_ns, longest_turn_ns;
	uint64_t turn_started_ns;
	size_t resident_before;

	json_t *phases;
};

/* `overrides` are as for yodeld -o. The first phase begins before the workers are made. */
void host_start(struct host *host, unsigned workers, const char *const *overrides, size_t count);
/* Prints the phases as a JSON object, once it has checked that the core holds nothing more. */
void host_finish(struct host *host);

/* Only the time between these two is counted. */
struct shard *host_begin_turn(struct host *host, unsigned worker);
void host_end_turn(struct host *host, struct shard *shard);
/* Like host_end_turn(), but orders what was published and leaves its delivery to a later turn. */
void host_end_input(struct host *host, struct shard *shard);
/* Gives the workers turns until none has anything to do. */
void host_settle(struct host *host);

/* Records the phase's longest turn, and its time and new memory for each of `count` things. */
void host_end_phase(struct host *host, const char *name, uint64_t count);
/* Begins a phase afresh, after work that is not to be counted. */
void host_begin_phase(struct host *host);
void host_record(struct host *host, const char *name, double cpu_ns);
