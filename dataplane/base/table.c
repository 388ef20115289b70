#include "base/table.h"

#include <string.h>

/* So few nodes are quicker to walk than to spread. */
#define ONE_CHAIN_MAX 4

static struct table_node **bucket_for(struct table *table, uint64_t hash)
{
	return table->buckets ? &table->buckets[hash & table->mask] : &table->only_bucket;
}

static void link_node(struct table *table, struct table_node *node)
{
	struct table_node **bucket = bucket_for(table, node->hash);

	node->next = *bucket;
	*bucket = node;
}

/* `size` is a power of two. Out of memory, the table stays as it is. */
static void resize(struct table *table, struct heap *heap, uint32_t size)
{
	struct table resized = { .count = table->count };

	if (size > ONE_CHAIN_MAX) {
		resized.buckets = heap_alloc(heap, size * sizeof(void *));
		if (!resized.buckets)
			return;
		memset(resized.buckets, 0, size * sizeof(void *));
		resized.mask = size - 1;
	}
	for (uint32_t i = 0; i <= table->mask; i++) {
		struct table_node *next;

		for (struct table_node *node = table_chain(table, i); node; node = next) {
			next = node->next;
			link_node(&resized, node);
		}
	}
	heap_free(heap, table->buckets);
	*table = resized;
}

void table_insert(struct table *table, struct heap *heap, struct table_node *node, uint64_t hash)
{
	uint32_t size = table->buckets ? table->mask + 1 : ONE_CHAIN_MAX;

	node->hash = hash;
	link_node(table, node);
	if (++table->count > size)
		resize(table, heap, size * 2);
}

void table_remove(struct table *table, struct heap *heap, struct table_node *node)
{
	struct table_node **link = bucket_for(table, node->hash);
	uint32_t size = table->mask + 1;

	while (*link != node)
		link = &(*link)->next;
	*link = node->next;
	if (--table->count < size / 8)
		resize(table, heap, table->count ? size / 2 : 1);
}
