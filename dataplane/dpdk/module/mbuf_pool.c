#include "dpdk/sizes.h"

#include "dpdk/module/mbuf_pool.h"

#include <sys/mman.h>

#include <rte_mbuf.h>
#include <rte_mbuf_pool_ops.h>

#define PAGE_BYTES 4096
#define CACHE_SIZE (DPDK_CACHED_FRAMES * 2 / 3)

static void unmap(struct rte_mempool_memhdr *chunk, void *area)
{
	munmap(area, chunk->len);
}

static bool populate(struct rte_mempool *pool)
{
	size_t bytes =
		(size_t)pool->size * (pool->header_size + pool->elt_size + pool->trailer_size);
	void *area = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		return false;
	madvise(area, bytes, MADV_HUGEPAGE);
	if (rte_mempool_populate_iova(pool, area, RTE_BAD_IOVA, bytes, unmap, area) > 0)
		return true;
	munmap(area, bytes);
	return false;
}

struct pool_name {
	char text[RTE_MEMPOOL_NAMESIZE];
};

static struct pool_name new_name(void)
{
	static unsigned serial;
	struct pool_name name;

	snprintf(name.text, sizeof(name.text), "yodel%u", serial++);
	return name;
}

static struct rte_mempool *map_pool(unsigned count, unsigned element_bytes, unsigned flags)
{
	struct rte_mempool *pool =
		rte_mempool_create_empty(new_name().text, count, element_bytes, CACHE_SIZE,
					 sizeof(struct rte_pktmbuf_pool_private), SOCKET_ID_ANY,
					 flags | RTE_MEMPOOL_F_NO_IOVA_CONTIG);

	if (!pool)
		return NULL;
	if (rte_mempool_set_ops_byname(pool, rte_mbuf_best_mempool_ops(), NULL) ||
	    !populate(pool)) {
		rte_mempool_free(pool);
		return NULL;
	}
	rte_pktmbuf_pool_init(pool, NULL);
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	return pool;
}

struct rte_mempool *mbuf_pool_for_af_xdp(unsigned count)
{
	struct rte_mempool_objsz overhead;

	rte_mempool_calc_obj_size(RTE_CACHE_LINE_SIZE, RTE_MEMPOOL_F_NO_SPREAD, &overhead);
	return map_pool(count, PAGE_BYTES - overhead.header_size - overhead.trailer_size,
			RTE_MEMPOOL_F_NO_SPREAD);
}

struct rte_mempool *mbuf_pool_for_copying(unsigned count, unsigned frame_bytes)
{
	return map_pool(count, sizeof(struct rte_mbuf) + RTE_PKTMBUF_HEADROOM + frame_bytes, 0);
}

struct rte_mempool *mbuf_pool_for_dma(unsigned count, unsigned frame_bytes, int node)
{
	return rte_pktmbuf_pool_create(new_name().text, count, CACHE_SIZE, 0,
				       (uint16_t)(RTE_PKTMBUF_HEADROOM + frame_bytes), node);
}
