/* One receive and transmit queue of a device: the burst interface that AF_XDP and DPDK implement.
 * A queue moves Ethernet frames and never looks inside them.
 *
 * Threading: the control thread opens and closes a queue; one worker makes every other call.
 * Ownership: all frame memory is the queue's, and closing it takes back whatever is on loan.
 */
#pragma once

#include "base/bytes.h"

/* The most frames in one call. It spreads a call's cost thinly, and still fits the L1 cache. */
#define BURST_MAX 64

/* What is left of a 4 KiB page after the kernel's headroom, DPDK's, and the Ethernet header. */
#define QUEUE_MTU_MAX 3498

/* A frame to send. `data` has room for the queue's MTU and an Ethernet header. */
struct frame {
	uint8_t *data;
	size_t len;
};

struct queue {
	const struct queue_ops *ops;
	int xsk_fd; /* the AF_XDP socket beneath it, readable when frames wait; -1 if none */
};

struct queue_ops {
	/* Optional: on the worker's thread, before its first call and after its last. A queue that
	 * is to be entered again takes back its blanks on leaving, and drops what is unsent. */
	void (*enter)(struct queue *queue);
	void (*leave)(struct queue *queue);

	/* Lends the frames that have arrived, and returns how many. */
	unsigned (*receive)(struct queue *queue, struct bytes frames[BURST_MAX]);
	/* Takes back the `count` frames that receive() has just lent. */
	void (*release)(struct queue *queue, unsigned count);

	/* Lends blank frames, never ones that receiving needs. Returns 0 only if the device is
	 * still full after it has been prodded. Use them all before asking for more. */
	unsigned (*reserve)(struct queue *queue, struct frame frames[BURST_MAX]);
	/* Takes back reserved frames, filled in and in the order they were lent. There is always
	 * room. */
	void (*transmit)(struct queue *queue, const struct frame *frames, unsigned count);
	/* Prods the device, and returns how many frames it has still to take. */
	unsigned (*flush)(struct queue *queue);

	void (*close)(struct queue *queue);
};
