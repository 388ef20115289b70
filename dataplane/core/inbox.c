#include "core/inbox.h"

/* Sequentially consistent, as is inbox_is_empty(): a poster then looks whether the worker sleeps,
 * and a worker says that it sleeps and then looks here, so one of them sees the other. */
void inbox_post(struct inbox *inbox, struct letter *letter)
{
	letter->next = atomic_load_explicit(&inbox->newest, memory_order_relaxed);
	while (!atomic_compare_exchange_weak(&inbox->newest, &letter->next, letter))
		;
}

struct letter *inbox_take_all(struct inbox *inbox)
{
	struct letter *letter, *older, *reversed = NULL;

	if (inbox_is_empty(inbox))
		return NULL;
	for (letter = atomic_exchange(&inbox->newest, NULL); letter; letter = older) {
		older = letter->next;
		letter->next = reversed;
		reversed = letter;
	}
	return reversed;
}

void letter_queue_push(struct letter_queue *queue, struct letter *letter)
{
	letter->next = NULL;
	if (queue->first)
		queue->last->next = letter;
	else
		queue->first = letter;
	queue->last = letter;
}

struct letter *letter_queue_pop(struct letter_queue *queue)
{
	struct letter *letter = queue->first;

	if (letter)
		queue->first = letter->next;
	return letter;
}

void inbox_move_to(struct inbox *inbox, struct letter_queue *queue)
{
	struct letter *next;

	for (struct letter *letter = inbox_take_all(inbox); letter; letter = next) {
		next = letter->next;
		letter_queue_push(queue, letter);
	}
}
