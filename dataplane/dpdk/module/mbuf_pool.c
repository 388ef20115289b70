#include "dpdk/module/mbuf_pool.h"

#include <sys/mman.h>

#include <rte_mbuf.h>
#include <rte_mbuf_pool_ops.h>

#define PAGE_BYTES 4096
#define CACHE_SIZE (MBUF_POOL_CACHED_MAX * 2 / 3)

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

static unsigned element_bytes(bool page_each, unsigned flags)
{
	struct rte_mempool_objsz overhead;

	if (!page_each)
		return sizeof(struct rte_mbuf) + RTE_MBUF_DEFAULT_BUF_SIZE;
	rte_mempool_calc_obj_size(RTE_CACHE_LINE_SIZE, flags, &overhead);
	return PAGE_BYTES - overhead.header_size - overhead.trailer_size;
}

struct rte_mempool *mbuf_pool_new(unsigned count, bool page_each)
{
	static unsigned serial;
	unsigned flags = RTE_MEMPOOL_F_NO_IOVA_CONTIG | (page_each ? RTE_MEMPOOL_F_NO_SPREAD : 0);
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;

	snprintf(name, sizeof(name), "yodel%u", serial++);
	pool = rte_mempool_create_empty(name, count, element_bytes(page_each, flags), CACHE_SIZE,
					sizeof(struct rte_pktmbuf_pool_private), SOCKET_ID_ANY,
					flags);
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
