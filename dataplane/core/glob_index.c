#include "core/glob_index.h"

#include "core/glob.h"

/* Bounds the nodes that one glob can add, and the depth of a search. */
#define DEPTH_MAX 64

/* An edge's symbol is a byte, or one of these. */
#define SYMBOL_ANY_BYTE 256
#define SYMBOL_STAR 257

struct search {
	struct glob_index *index;
	struct bytes name;
	glob_visitor *visit;
	void *context;
};

static uint64_t edge_hash(const struct glob_node *parent, unsigned symbol)
{
	const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t mixed = ((uintptr_t)parent << 3 ^ symbol) * golden_ratio;

	return mixed ^ mixed >> 32;
}

static struct glob_node *find_child(const struct glob_index *index, const struct glob_node *parent,
				    unsigned symbol)
{
	uint64_t hash = edge_hash(parent, symbol);

	table_for_each (edge, &index->edges, hash) {
		struct glob_node *child = container_of(edge, struct glob_node, edge);

		if (child->parent == parent && child->symbol == symbol)
			return child;
	}
	return NULL;
}

static struct glob_node *ensure_child(struct glob_index *index, struct heap *heap,
				      struct glob_node *parent, unsigned symbol)
{
	struct glob_node *child = find_child(index, parent, symbol);

	if (child)
		return child;
	child = heap_alloc(heap, sizeof(*child));
	if (!child)
		return NULL;
	*child = (struct glob_node){ .parent = parent, .symbol = (uint16_t)symbol };
	list_init(&child->entries);
	table_insert(&index->edges, heap, &child->edge, edge_hash(parent, symbol));
	parent->children++;
	if (symbol == SYMBOL_STAR)
		parent->star = child;
	return child;
}

/* Removes the node and its ancestors, for as long as nothing needs them. */
static void prune(struct glob_index *index, struct heap *heap, struct glob_node *node)
{
	while (node->parent && !node->children && list_is_empty(&node->entries)) {
		struct glob_node *parent = node->parent;

		parent->children--;
		if (parent->star == node)
			parent->star = NULL;
		table_remove(&index->edges, heap, &node->edge);
		heap_free(heap, node);
		node = parent;
	}
}

static unsigned take_symbol(struct bytes *glob)
{
	struct glob_token token = glob_take(glob);

	if (token.kind == GLOB_LITERAL)
		return token.literal;
	return token.kind == GLOB_STAR ? SYMBOL_STAR : SYMBOL_ANY_BYTE;
}

void glob_index_init(struct glob_index *index)
{
	*index = (struct glob_index){ 0 };
	list_init(&index->root.entries);
}

bool glob_index_add(struct glob_index *index, struct heap *heap, struct glob_entry *entry)
{
	struct glob_node *node = &index->root;
	struct bytes rest = entry->glob;

	for (unsigned depth = 1; rest.len && depth <= DEPTH_MAX; depth++) {
		unsigned symbol = depth < DEPTH_MAX ? take_symbol(&rest) : SYMBOL_STAR;
		struct glob_node *child = ensure_child(index, heap, node, symbol);

		if (!child) {
			prune(index, heap, node);
			return false;
		}
		node = child;
	}
	entry->node = node;
	list_append(&node->entries, &entry->in_node);
	return true;
}

void glob_index_remove(struct glob_index *index, struct heap *heap, struct glob_entry *entry)
{
	list_remove(&entry->in_node);
	prune(index, heap, entry->node);
}

static void visit_matches(const struct search *search, struct glob_node *node)
{
	list_for_each (link, &node->entries) {
		struct glob_entry *entry = container_of(link, struct glob_entry, in_node);

		if (glob_matches(entry->glob, search->name))
			search->visit(search->context, entry);
	}
}

/* `node` matches the name up to `at`. A star is first reached at the earliest place that it can
 * be, and tries every later one from there, so no node is tried twice at one place. */
static void descend(const struct search *search, struct glob_node *node, /* NOLINT(*recursion) */
		    size_t at)
{
	const struct glob_index *index = search->index;

	if (!node)
		return;
	if (node->star && node->star->last_search != index->searches) {
		node->star->last_search = index->searches;
		for (size_t end = at; end <= search->name.len; end++)
			descend(search, node->star, end);
	}
	if (at == search->name.len) {
		visit_matches(search, node);
	} else if (node->children) {
		descend(search, find_child(index, node, search->name.data[at]), at + 1);
		descend(search, find_child(index, node, SYMBOL_ANY_BYTE), at + 1);
	}
}

void glob_index_search(struct glob_index *index, struct bytes name, glob_visitor *visit,
		       void *context)
{
	struct search search = { index, name, visit, context };

	index->searches++;
	descend(&search, &index->root, 0);
}
