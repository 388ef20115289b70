/* A bounded array of equal objects, whose address space is reserved at once and touched on use.
 *
 * A slot keeps its contents while it is free, and only ever holds one type, so a stale pointer or
 * index can safely be checked against an id or a generation kept in the object. A slot that was
 * never used is zero.
 *
 * Threading: a pool belongs to one thread.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct pool {
	char *slots;
	uint32_t *free_indexes;
	size_t object_size;
	uint32_t capacity;
	uint32_t touched; /* slots below this index have been handed out at some time */
	uint32_t free_count;
};

/* Returns 0 or -ENOMEM. */
int pool_init(struct pool *pool, size_t object_size, uint32_t capacity);
/* Harmless on a zeroed pool. */
void pool_destroy(struct pool *pool);

/* NULL when every slot is taken. */
void *pool_take(struct pool *pool);
void pool_give(struct pool *pool, void *object);

static inline void *pool_at(const struct pool *pool, uint32_t index)
{
	return pool->slots + index * pool->object_size;
}

static inline uint32_t pool_index(const struct pool *pool, const void *object)
{
	return (uint32_t)((size_t)((const char *)object - pool->slots) / pool->object_size);
}
