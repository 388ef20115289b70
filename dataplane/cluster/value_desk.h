/* What the parts of the values desk share. All of it belongs to that desk's thread. */
#pragma once

#include "cluster/courier.h"
#include "cluster/jetstream.h"

/* The janitor walks the stream and deletes the values that have expired. */
struct value_janitor {
	uint64_t next_sequence;
	uint64_t due_ns;
	uint64_t rested_ns; /* when its last walk ended */
	bool is_hurried; /* the stream was full during this walk */
};

struct value_desk {
	struct desk *desk;
	struct cluster *cluster;
	struct courier courier;
	struct letter_queue waiting;
	struct value_janitor janitor;
	uint64_t tickets; /* used so far */
};

/* value_round.c: serves waiting errands of up to LOOKUPS_MAX rooms, with one read of each room and
 * at most one change. Those that it could not finish wait again. Returns false if NATS failed it.
 */
bool value_round_run(struct value_desk *values);

/* value_janitor.c. Nothing waits for the answer to a deletion unless it has a ticket. */
void value_send_deletion(struct value_desk *values, uint64_t sequence, uint64_t ticket);
void value_janitor_step(struct value_desk *values);
void value_janitor_hurry(struct value_janitor *janitor);
