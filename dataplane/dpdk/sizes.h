/* How many frames a DPDK port needs, and how large. */
#pragma once

#include "base/macros.h"
#include "packet/queue.h"

/* Of each ring of a port. The af_xdp driver gives its fill and completion rings as many. */
#define DPDK_RING_FRAMES 2048
/* Of each ring between a queue and the kernel: what a TAP's own queue holds, roughly. */
#define DPDK_EXCEPTION_FRAMES 1024
/* Frames that wait for room in the device's ring, so that a fan-out can be larger than it. */
#define DPDK_BACKLOG_FRAMES 2048
/* The most that can be out of use, in a worker's cache: half as many again as its size. */
#define DPDK_CACHED_FRAMES 384

/* A pool has a frame for every place that can hold one, so receiving never finds it empty. */
#define DPDK_WORKER_FRAMES (DPDK_BACKLOG_FRAMES + 4 * BURST_MAX + DPDK_CACHED_FRAMES)

static inline unsigned dpdk_device_frames(unsigned queue_count, unsigned worker_count)
{
	return queue_count * 2 * (DPDK_RING_FRAMES + DPDK_EXCEPTION_FRAMES) +
	       worker_count * DPDK_WORKER_FRAMES;
}

/* Beyond the MTU: room for Ethernet's header, two VLAN tags, its CRC and virtio's header. */
#define DPDK_FRAME_OVERHEAD 64

/* Several NICs use only whole KiB of a buffer, and some refuse less than two. */
static inline unsigned dpdk_frame_bytes(unsigned mtu)
{
	return MAX((mtu + DPDK_FRAME_OVERHEAD + 1023) / 1024, 2) * 1024;
}

/* The most that a PCI device takes of hugepages. An mbuf has under 512 bytes besides its frame, and
 * the rest is for the pool's ring, descriptors, and the driver's own tables. */
static inline uint64_t dpdk_hugepage_bytes(unsigned queue_count, unsigned worker_count,
					   unsigned mtu)
{
	return (uint64_t)dpdk_device_frames(queue_count, worker_count) *
		       (dpdk_frame_bytes(mtu) + 512) +
	       16 * MIB;
}
