/* UDP flows to one server in raw frames, on AF_XDP or memif, with no socket in the way.
 *
 * A flow is a number from 0, which stands for a source port. Nothing here waits or reads a clock.
 */
#pragma once

#include "packet/queue.h"
#include "tests/bench/plan.h"

struct raw;

struct raw_arrival {
	struct bytes payload;
	uint32_t flow;
	bool is_intact; /* by its checksums */
};

struct raw_tally {
	const char *kind; /* of device; NULL if there was none */
	uint64_t sent, received; /* frames */
	uint64_t ignored; /* of those received: not datagrams from the server to a flow */
	uint64_t overflowed; /* dropped by the kernel, since we had no room for them */
};

/* Returns 0 or a negative errno. */
int raw_open(struct raw **raw, const struct plan *plan, uint32_t flow_count, struct error *error);
/* Sends what is left, and frees it. */
struct raw_tally raw_close(struct raw *raw);

size_t raw_payload_max(const struct raw *raw);

/* Returns where to write a payload of `len` bytes, which must fit, or NULL if the device is full.
 * raw_finish() then queues it, and it leaves by the next raw_flush(). */
uint8_t *raw_begin(struct raw *raw, size_t len);
void raw_finish(struct raw *raw, uint32_t flow);
void raw_flush(struct raw *raw);

/* Returns how many have come. Unless that is 0, they are on loan until raw_release(). */
unsigned raw_receive(struct raw *raw, struct raw_arrival arrivals[BURST_MAX]);
void raw_release(struct raw *raw);
