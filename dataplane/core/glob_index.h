/* A set of globs that finds those that match a name, at a cost that unrelated globs do not raise.
 *
 * The globs share a trie with edges for bytes, for "any byte" and for stars, and a search follows
 * only the edges that the name allows. A class counts as "any byte", and a long glob is cut short
 * with a star, so each candidate is then checked in full.
 *
 * Threading: one thread at a time, searches included. `heap` is the calling thread's own.
 * Ownership: the index borrows its entries. An empty index owns no memory.
 */
#pragma once

#include "base/bytes.h"
#include "base/table.h"

struct glob_node {
	struct table_node edge; /* from the parent */
	struct glob_node *parent;
	struct glob_node *star; /* the child by a star, which every search asks for */
	struct list entries;
	uint64_t last_search;
	uint32_t children;
	uint16_t symbol;
};

struct glob_entry {
	struct bytes glob;
	struct glob_node *node;
	struct list in_node;
};

struct glob_index {
	struct glob_node root;
	struct table edges;
	uint64_t searches;
};

/* Must not change the index. */
typedef void glob_visitor(void *context, struct glob_entry *entry);

void glob_index_init(struct glob_index *index);
/* The caller sets entry->glob. Returns false when out of memory. */
bool glob_index_add(struct glob_index *index, struct heap *heap, struct glob_entry *entry);
void glob_index_remove(struct glob_index *index, struct heap *heap, struct glob_entry *entry);
void glob_index_search(struct glob_index *index, struct bytes name, glob_visitor *visit,
		       void *context);
