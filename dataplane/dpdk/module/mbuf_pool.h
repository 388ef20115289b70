/* Pools of mbufs. Since a closed port may keep some of its mbufs, a pool serves only one device.
 *
 * Each call returns NULL when out of memory; release a pool with rte_mempool_free().
 */
#pragma once

#include <rte_mempool.h>

/* The end of an error's format, to be given eal_complaint(). */
#define MBUF_POOL_FAILED \
	"DPDK cannot make a pool of frames: %s; free some memory, and check that DPDK's " \
	"mempool_ring driver is installed"

/* In one mapping of its own, since the af_xdp driver takes a pool to be one unbroken run of memory,
 * which DPDK's heap does not promise. No mbuf crosses a page, as zero-copy AF_XDP requires, and
 * each has room for QUEUE_MTU_MAX. */
struct rte_mempool *mbuf_pool_for_af_xdp(unsigned count);

/* In ordinary memory, for a virtual device. Each mbuf holds a frame of `frame_bytes`. */
struct rte_mempool *mbuf_pool_for_copying(unsigned count, unsigned frame_bytes);

/* In hugepages on a NUMA node, or on any for -1, where a NIC can reach it. */
struct rte_mempool *mbuf_pool_for_dma(unsigned count, unsigned frame_bytes, int node);
