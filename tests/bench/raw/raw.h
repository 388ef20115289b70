/* UDP flows to one server in raw frames, on AF_XDP or memif, with no socket in the way.
 *
 * A flow is a number from 0, which stands for a source port. Nothing here waits or reads a clock.
 */
#pragma once

#include "packet/queue.h"
#include "tests/bench/plan.h"

struct raw;

struct raw_burst {
	unsigned count;
	uint32_t flows[BURST_MAX];
	struct bytes payloads[BURST_MAX];
};

struct raw_tally {
	const char *kind; /* of device; NULL if there was none */
	uint64_t sent, received; /* frames */
	uint64_t ignored; /* of those received: not datagrams from the server to a flow */
	uint64_t damaged; /* of those received: such datagrams, but with a wrong checksum */
	uint64_t overflowed; /* dropped by the kernel, since we had no room for them */
};

/* Returns 0 or a negative errno. */
int raw_open(struct raw **opened, const struct plan *plan, uint32_t flow_count,
	     struct error *error);
/* Sends what is left, and frees it. */
struct raw_tally raw_close(struct raw *raw);

size_t raw_payload_max(const struct raw *raw);

/* Queues up to `count` datagrams whose payloads have `len` bytes, which must fit, and returns how
 * many: 0 if the device is full. Write each where `payloads` says, before any other call. They
 * leave by the next raw_flush(). */
unsigned raw_send(struct raw *raw, uint32_t flow, size_t len, uint64_t count, uint8_t **payloads);
void raw_flush(struct raw *raw);

/* Returns whether any datagram has come. If so, they are on loan until raw_release(). */
bool raw_receive(struct raw *raw, struct raw_burst *burst);
void raw_release(struct raw *raw);
