/* Pools of mbufs, each in one mapping of its own.
 *
 * The af_xdp driver takes a pool to be one unbroken run of memory, which DPDK's heap does not
 * promise. And since a closed port keeps some of its mbufs, a pool serves only one port.
 */
#pragma once

#include <stdbool.h>

#include <rte_mempool.h>

/* The most mbufs that can be out of use, in a worker's cache: half as many again as its size. */
#define MBUF_POOL_CACHED_MAX 384

/* With `page_each`, no mbuf crosses a page, as zero-copy AF_XDP requires, and each has room for
 * QUEUE_MTU_MAX. Returns NULL when out of memory; release it with rte_mempool_free(). */
struct rte_mempool *mbuf_pool_new(unsigned count, bool page_each);
