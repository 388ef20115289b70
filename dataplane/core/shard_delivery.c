#include "core/shard_delivery.h"

#include "core/fanout.h"

/* What a turn may deliver, so that members are flushed long before a flood fills their backlogs. */
#define TURN_MEMBER_STEPS 65536
#define TURN_DELIVERY_BYTES (512 * KIB)

static bool fills_a_turn(const struct shard *shard, const struct delivery_work *work)
{
	return work->steps >= TURN_MEMBER_STEPS ||
	       work->bytes >= MIN(TURN_DELIVERY_BYTES, shard->settings->backlog_bytes / 4);
}

/* A flood would keep the queue from ever emptying, so while a request waits for that, publishers
 * get no credit back. They lose little, since this worker is what limits them. */
void shard_finish_delivery(struct shard *shard, struct letter *delivery)
{
	if (list_is_empty(&shard->behind) && !fills_a_turn(shard, &shard->caught_up))
		parcel_opened(shard, parcel_of(delivery));
	else
		letter_queue_push(&shard->withheld, delivery);
}

static void deliver_next(struct shard *shard, struct delivery_work *work)
{
	struct letter *delivery = letter_queue_pop(&shard->deliveries);
	struct list *mark;
	size_t steps;

	if (shard->has_lost_news)
		relay_close_members(shard);
	mark = flush_mark(&shard->flushes);
	steps = fanout_deliver(shard, parcel_of(delivery));
	work->steps += steps;
	work->bytes += parcel_of(delivery)->cost;
	flush_follow_fanout(shard, mark, delivery, steps);
}

static void deliver_within_budget(struct shard *shard, struct delivery_work *work)
{
	publish_commit(shard);
	shard_sort_inbox(shard);
	while (shard->deliveries.first && !fills_a_turn(shard, work)) {
		deliver_next(shard, work);
		if (memory_is_over_limit(shard))
			return;
	}
}

void shard_deliver(struct shard *shard)
{
	deliver_within_budget(shard, &(struct delivery_work){ 0 });
}

void shard_catch_up(struct shard *shard)
{
	publish_commit(shard);
	shard_sort_inbox(shard);
	while (shard->deliveries.first)
		deliver_next(shard, &shard->caught_up);
}

/* The request may deliver more, such as its own message, so some budget must be left. */
static bool try_to_catch_up(struct shard *shard)
{
	deliver_within_budget(shard, &shard->caught_up);
	return !shard->deliveries.first && !fills_a_turn(shard, &shard->caught_up);
}

bool shard_can_catch_up(struct session *session)
{
	struct shard *shard = session->shard;

	if (try_to_catch_up(shard))
		return true;
	list_move_to_end(&shard->behind, &session->in_waiting);
	session_mark_dirty(session);
	shard_count(shard, catch_up_pauses, 1);
	return false;
}

/* Credit goes back whenever one has been served, so a stream of requests cannot stop publishers. */
void shard_resume_those_behind(struct shard *shard)
{
	struct session *session;
	bool has_served = false;

	while ((session = list_first(&shard->behind, struct session, in_waiting)) &&
	       try_to_catch_up(shard)) {
		list_remove(&session->in_waiting);
		session->transport->resume(session);
		has_served = true;
	}
	while (shard->withheld.first && (has_served || !session))
		parcel_opened(shard, parcel_of(letter_queue_pop(&shard->withheld)));
}
