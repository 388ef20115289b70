/* An intrusive hash table. The caller hashes and compares keys; the table finds the candidates.
 *
 * A zeroed table is empty and ready, an empty one owns no memory, and inserting cannot fail: a
 * table that cannot grow just gets slower. Where clients choose the keys, hash them with a secret.
 * A change of size is spread over the inserts and removals that follow, so none of them takes long.
 */
#pragma once

#include "base/heap.h"

struct table_node {
	struct table_node *next;
	uint64_t hash;
};

struct table {
	struct table_node **buckets; /* NULL while one chain is enough */
	struct table_node *only_bucket;
	uint32_t mask;
	uint32_t count;

	/* While the size changes. A node's group is its hash under the smaller of the two masks. */
	struct table_node **former;
	uint32_t former_mask;
	uint32_t unmoved; /* the groups below this are still in `former` */
};

/* `heap` is the calling thread's own. */
void table_insert(struct table *table, struct heap *heap, struct table_node *node, uint64_t hash);
void table_remove(struct table *table, struct heap *heap, struct table_node *node);

/* The first node of a chain that has this hash, or NULL. */
static inline struct table_node *table_match(struct table_node *node, uint64_t hash)
{
	while (node && node->hash != hash)
		node = node->next;
	return node;
}

static inline struct table_node *const *table_bucket(const struct table *table, uint64_t hash)
{
	if ((hash & table->mask & table->former_mask) < table->unmoved)
		return &table->former[hash & table->former_mask];
	return table->buckets ? &table->buckets[hash & table->mask] : &table->only_bucket;
}

static inline struct table_node *table_chain(const struct table *table, uint64_t hash)
{
	return *table_bucket(table, hash);
}

/* Declares `node` and walks it over the nodes that were inserted with `hash`. */
#define table_for_each(node, table, hash) \
	for (struct table_node * (node) = table_match(table_chain(table, hash), hash); (node); \
	     (node) = table_match((node)->next, hash))

/* A walk that survives any change between its steps, and meets once each node that stays. Its
 * cursor runs from 0 to TABLE_WALK_END. A step visits part of one chain and gives the next cursor;
 * `visit` must not change the table. */
#define TABLE_WALK_END (UINT64_C(1) << 32)
typedef void table_visitor(void *context, struct table_node *node);
uint64_t table_walk(const struct table *table, uint64_t cursor, table_visitor *visit,
		    void *context);
