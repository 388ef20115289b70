/* The events that wait to be written. All zeros is an empty queue, so its memory is touched only
 * as it is used. Nothing here waits or allocates.
 *
 * Threading: any threads may put, and one may take.
 */
#pragma once

#include "base/log.h"

#define LOG_QUEUE_EVENTS 2048

struct log_queue {
	_Atomic uint64_t claimed, taken;
	struct log_slot {
		_Atomic bool is_filled;
		struct log_event event;
	} slots[LOG_QUEUE_EVENTS];
};

/* Copies the event. False if the queue is full. */
bool log_queue_put(struct log_queue *queue, const struct log_event *event);
/* The oldest event, or NULL. It stays in the queue until log_queue_pop(). */
const struct log_event *log_queue_peek(const struct log_queue *queue);
void log_queue_pop(struct log_queue *queue);

/* From any thread. */
uint64_t log_queue_depth(const struct log_queue *queue);
