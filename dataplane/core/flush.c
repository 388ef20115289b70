#include "core/flush.h"

#include "core/parcel.h"
#include "core/session.h"
#include "core/shard.h"

/* Work is counted in bytes. A send costs the kernel about as much as copying this many. */
#define SEND_COST (16 * KIB)
/* A socket takes no more at once. */
#define SEND_BYTES_MAX (256 * KIB)
#define SLICE_SENDS 32
/* A slice grows with the turn's fan-outs, or a huge room would do little else but fan out. */
#define FANOUT_STEPS_PER_SEND 64
/* Of a backlog: what may be delivered during a round before the rest of it is flushed at once. */
#define ROUND_SHARE 8

void flush_queue_init(struct flush_queue *queue)
{
	list_init(&queue->prompt);
	list_init(&queue->this_round);
	list_init(&queue->next_round);
}

static bool has_bulk(const struct flush_queue *queue)
{
	return !list_is_empty(&queue->this_round) || !list_is_empty(&queue->next_round);
}

bool flush_queue_is_empty(const struct flush_queue *queue)
{
	return list_is_empty(&queue->prompt) && !has_bulk(queue) && !queue->held.first;
}

static void stamp_delivery(struct stopwatch *stopwatch, const struct batch *batch, size_t members)
{
	bool is_bulk = members > SLICE_SENDS || batch->body_len > SEND_COST;

	if (members && batch->count)
		stamps_add(is_bulk ? &stopwatch->next_round : &stopwatch->this_turn,
			   (struct stamp){ batch->time_ns, batch->count });
}

void flush_follow_fanout(struct shard *shard, struct list *mark, struct letter *delivery,
			 size_t members)
{
	struct flush_queue *queue = &shard->flushes;

	stamp_delivery(&shard->stopwatch, parcel_of(delivery)->batch, members);
	queue->fanout_steps += members;
	if (members > SLICE_SENDS)
		list_move_after(&queue->next_round, &queue->prompt, mark);
	if (has_bulk(queue)) {
		queue->held_bytes += parcel_of(delivery)->cost;
		letter_queue_push(&queue->held, delivery);
	} else {
		shard_finish_delivery(shard, delivery);
	}
}

static void flush_prompt(struct flush_queue *queue)
{
	struct session *session;
	struct list due;

	list_take_all(&due, &queue->prompt);
	while ((session = list_first(&due, struct session, in_dirty))) {
		if (session->output.unsent > SEND_COST)
			list_move_to_end(&queue->next_round, &session->in_dirty);
		else
			session_flush(session);
	}
}

static void flush_slice(struct list *round, uint64_t allowance)
{
	struct session *session;

	for (uint64_t spent = 0;
	     spent < allowance && (session = list_first(round, struct session, in_dirty));) {
		spent += SEND_COST + MIN(session->output.unsent, SEND_BYTES_MAX);
		session_flush(session);
	}
}

/* Waiting must never be what closes a member as slow, or for the memory that it holds. */
static bool cannot_wait(const struct shard *shard)
{
	return shard->flushes.held_bytes >= shard->settings->backlog_bytes / ROUND_SHARE ||
	       memory_is_tight(shard) || shard->is_stopping;
}

static void begin_round(struct shard *shard)
{
	struct flush_queue *queue = &shard->flushes;

	list_move_after(&queue->this_round, &queue->next_round, &queue->next_round);
	stamps_move(&shard->stopwatch.this_round, &shard->stopwatch.next_round);
}

static void end_round(struct shard *shard)
{
	struct flush_queue *queue = &shard->flushes;

	while (queue->held.first)
		shard_finish_delivery(shard, letter_queue_pop(&queue->held));
	queue->held_bytes = 0;
	stamps_move(&shard->stopwatch.this_turn, &shard->stopwatch.this_round);
}

void flush_sessions(struct shard *shard)
{
	struct flush_queue *queue = &shard->flushes;
	uint64_t sends = SLICE_SENDS + queue->fanout_steps / FANOUT_STEPS_PER_SEND;
	bool is_urgent;

	queue->fanout_steps = 0;
	flush_prompt(queue);
	is_urgent = has_bulk(queue) && cannot_wait(shard);
	if (is_urgent || list_is_empty(&queue->this_round))
		begin_round(shard);
	flush_slice(&queue->this_round, is_urgent ? UINT64_MAX : sends * SEND_COST);
	if (list_is_empty(&queue->this_round))
		end_round(shard);
}
