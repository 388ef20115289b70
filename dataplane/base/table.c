#include "base/table.h"

/* So few nodes are quicker to walk than to spread. */
#define ONE_CHAIN_MAX 4
/* Twice what it takes to end one halving before removals call for the next. */
#define GROUPS_A_STEP 16

static struct table_node **bucket_for(struct table *table, uint64_t hash)
{
	return (struct table_node **)table_bucket(table, hash);
}

static void link_node(struct table *table, struct table_node *node)
{
	struct table_node **bucket = bucket_for(table, node->hash);

	node->next = *bucket;
	*bucket = node;
}

/* New buckets are first written here, so their page faults are spread out too. */
static void move_group(struct table *table)
{
	uint32_t groups = (table->mask & table->former_mask) + 1, group = --table->unmoved;

	for (uint64_t i = group; i <= table->mask; i += groups)
		table->buckets[i] = NULL;
	for (uint64_t i = group; i <= table->former_mask; i += groups) {
		struct table_node *node = table->former ? table->former[i] : table->only_bucket;

		for (struct table_node *next; node; node = next) {
			next = node->next;
			link_node(table, node);
		}
	}
}

static void continue_resize(struct table *table, struct heap *heap)
{
	for (unsigned i = 0; i < GROUPS_A_STEP && table->unmoved; i++)
		move_group(table);
	if (table->unmoved)
		return;
	heap_free(heap, table->former);
	table->former = NULL;
}

/* `size` is a power of two. Out of memory, the table stays as it is. */
static void begin_resize(struct table *table, struct heap *heap, uint32_t size)
{
	struct table_node **buckets = heap_alloc(heap, size * sizeof(void *));

	if (!buckets)
		return;
	table->former = table->buckets;
	table->former_mask = table->mask;
	table->buckets = buckets;
	table->mask = size - 1;
	table->unmoved = (table->mask & table->former_mask) + 1;
	continue_resize(table, heap);
}

void table_insert(struct table *table, struct heap *heap, struct table_node *node, uint64_t hash)
{
	uint32_t size = table->buckets ? table->mask + 1 : ONE_CHAIN_MAX;

	node->hash = hash;
	link_node(table, node);
	table->count++;
	if (table->unmoved)
		continue_resize(table, heap);
	else if (table->count > size)
		begin_resize(table, heap, size * 2);
}

static void release_buckets(struct table *table, struct heap *heap)
{
	heap_free(heap, table->buckets);
	heap_free(heap, table->former);
	*table = (struct table){ 0 };
}

void table_remove(struct table *table, struct heap *heap, struct table_node *node)
{
	struct table_node **link = bucket_for(table, node->hash);
	uint32_t size = table->mask + 1;

	while (*link != node)
		link = &(*link)->next;
	*link = node->next;
	if (--table->count == 0)
		release_buckets(table, heap);
	else if (table->unmoved)
		continue_resize(table, heap);
	else if (table->count < size / 8)
		begin_resize(table, heap, size / 2);
}

static uint32_t reversed(uint32_t bits)
{
	bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
	bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
	bits = (bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f);
	return __builtin_bswap32(bits);
}

/* The cursor is a hash with its bits reversed. In that order each bucket is one unbroken range,
 * whatever the table's size. */
uint64_t table_walk(const struct table *table, uint64_t cursor, table_visitor *visit, void *context)
{
	uint32_t finest_mask = table->mask | (table->unmoved ? table->former_mask : 0);
	uint32_t first = (uint32_t)cursor, last = first | ~reversed(finest_mask);

	for (struct table_node *node = table_chain(table, reversed(first)); node;
	     node = node->next) {
		uint32_t place = reversed((uint32_t)node->hash);

		if (place >= first && place <= last)
			visit(context, node);
	}
	return (uint64_t)last + 1;
}
