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
	/* Where the IP and UDP headers begin. Unless they are 0, a queue that `sums_udp` has its
	 * device finish the UDP checksum, which must then hold the folded sum of the pseudo-header,
	 * not inverted. An IPv4 header's own is always the caller's. */
	uint8_t ip_at, udp_at;
};

/* What a device found out about a frame that arrived. Zeroed, it says nothing. A checksum that it
 * does not call good is for software to judge, since some devices call a good one bad. */
struct frame_notes {
	bool ip_checksum_is_good, udp_checksum_is_good;
	bool vlan_was_stripped;
	uint16_t vlan_tci; /* of the stripped tag, in host order */
};

struct queue {
	const struct queue_ops *ops;
	int xsk_fd; /* the AF_XDP socket beneath it, readable when frames wait; -1 if none */
	bool is_polled; /* frames arrive with no descriptor to say so */
	bool sums_udp; /* see struct frame */
	/* One for each frame that receive() has just lent; NULL if the device never has any. */
	const struct frame_notes *notes;
	/* NULL unless the device is hidden from the kernel, which has an interface in its stead. */
	const struct exception_ops *exception;
	int exception_fd; /* with `exception`: readable after rest(), once relay() has work */
};

/* The exception path: frames between a queue and the kernel's stand-in for its device. */
struct exception_ops {
	/* Gives the kernel the frame at `index` of those just lent, with any stripped tag put back,
	 * and ends the loan of its bytes. Returns false if there was no room for it. */
	bool (*divert)(struct queue *queue, unsigned index);
	/* Queues for the device a burst of what the kernel has sent, as far as there is room, and
	 * returns how many. They leave with flush(). */
	unsigned (*relay)(struct queue *queue, uint64_t now_ns);
	/* Before the worker sleeps. Returns false if relay() has work already. */
	bool (*rest)(struct queue *queue);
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
	/* Optional: how many frames wait to be received. It may be slow. */
	unsigned (*backlog)(struct queue *queue);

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
