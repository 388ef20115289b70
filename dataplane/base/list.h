/* An intrusive, circular, doubly linked list. A node that is on no list points at itself. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

struct list {
	struct list *next, *prev;
};

static inline void list_init(struct list *list)
{
	list->next = list->prev = list;
}

static inline bool list_is_empty(const struct list *list)
{
	return list->next == list;
}

static inline bool list_is_linked(const struct list *node)
{
	return node->next != node;
}

/* Puts `node` before `list`: at the end, when `list` is the head. */
static inline void list_append(struct list *list, struct list *node)
{
	node->prev = list->prev;
	node->next = list;
	list->prev->next = node;
	list->prev = node;
}

/* Harmless on a node that is on no list. */
static inline void list_remove(struct list *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
	list_init(node);
}

static inline void list_move_to_end(struct list *list, struct list *node)
{
	list_remove(node);
	list_append(list, node);
}

/* Makes `to` the head of all that `from` held, and leaves `from` empty. */
static inline void list_take_all(struct list *to, struct list *from)
{
	list_append(from, to);
	list_remove(from);
}

/* Moves to the end of `to` all of `from` that follows `mark`, which is a node of it or its head. */
static inline void list_move_after(struct list *to, struct list *from, struct list *mark)
{
	struct list *first = mark->next, *last = from->prev;

	if (first == from)
		return;
	mark->next = from;
	from->prev = mark;
	first->prev = to->prev;
	to->prev->next = first;
	last->next = to;
	to->prev = last;
}

/* These give NULL for an empty list. */
#define list_first(list, type, field) \
	(list_is_empty(list) ? NULL : container_of((list)->next, type, field))
#define list_last(list, type, field) \
	(list_is_empty(list) ? NULL : container_of((list)->prev, type, field))

/* Declares `node` and walks it over the list. The body may remove that node, and no other. */
#define list_for_each(node, head) \
	for (struct list * (node) = (head)->next, *node##_next = (node)->next; (node) != (head); \
	     (node) = node##_next, node##_next = (node)->next)
