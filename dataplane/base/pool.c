#include "base/pool.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/macros.h"

/* The free indexes come first, padded so that the slots start on a page. */
static size_t index_bytes(uint32_t capacity)
{
	return roundup(capacity * sizeof(uint32_t), 4 * KIB);
}

static size_t mapped_bytes(size_t object_size, uint32_t capacity)
{
	return index_bytes(capacity) + object_size * capacity;
}

int pool_init(struct pool *pool, size_t object_size, uint32_t capacity)
{
	void *mapping = mmap(NULL, mapped_bytes(object_size, capacity), PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (mapping == MAP_FAILED)
		return -ENOMEM;
	*pool = (struct pool){
		.free_indexes = mapping,
		.slots = (char *)mapping + index_bytes(capacity),
		.object_size = object_size,
		.capacity = capacity,
	};
	return 0;
}

void pool_destroy(struct pool *pool)
{
	if (pool->free_indexes)
		munmap(pool->free_indexes, mapped_bytes(pool->object_size, pool->capacity));
	*pool = (struct pool){ 0 };
}

void *pool_take(struct pool *pool)
{
	if (pool->free_count)
		return pool_at(pool, pool->free_indexes[--pool->free_count]);
	return pool->touched < pool->capacity ? pool_at(pool, pool->touched++) : NULL;
}

void pool_give(struct pool *pool, void *object)
{
	pool->free_indexes[pool->free_count++] = pool_index(pool, object);
}
