#include "control/log/queue.h"

/* `taken` is read first, so that it cannot have passed the claim that it is compared with. */
static struct log_slot *claim(struct log_queue *queue)
{
	for (;;) {
		uint64_t taken = queue->taken, claimed = queue->claimed;

		if (claimed - taken >= LOG_QUEUE_EVENTS && taken == queue->taken)
			return NULL;
		if (claimed - taken < LOG_QUEUE_EVENTS &&
		    atomic_compare_exchange_weak(&queue->claimed, &claimed, claimed + 1))
			return &queue->slots[claimed % LOG_QUEUE_EVENTS];
	}
}

bool log_queue_put(struct log_queue *queue, const struct log_event *event)
{
	struct log_slot *slot = claim(queue);

	if (!slot)
		return false;
	memcpy(&slot->event, event,
	       offsetof(struct log_event, message) + strlen(event->message) + 1);
	slot->is_filled = true;
	return true;
}

const struct log_event *log_queue_peek(const struct log_queue *queue)
{
	const struct log_slot *slot = &queue->slots[queue->taken % LOG_QUEUE_EVENTS];

	return slot->is_filled ? &slot->event : NULL;
}

void log_queue_pop(struct log_queue *queue)
{
	queue->slots[queue->taken % LOG_QUEUE_EVENTS].is_filled = false;
	queue->taken++;
}

uint64_t log_queue_depth(const struct log_queue *queue)
{
	uint64_t taken = queue->taken;

	return MIN(queue->claimed - taken, LOG_QUEUE_EVENTS);
}
