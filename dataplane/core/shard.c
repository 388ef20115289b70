#include "core/shard.h"

#include <limits.h>
#include <stdlib.h>

#include "core/datagram.h"
#include "core/parcel.h"
#include "core/shard_delivery.h"
#include "core/sweep.h"

/* A turn's budgets. What they leave waits for the next turn, so that other input gets in. */
#define TURN_REQUEST_STEPS 16384
#define TURN_HANDOVERS 1024
#define TURN_ARRIVALS 64
#define TURN_TIMERS 1024

struct shard *shard_new(struct hub *hub, unsigned index, uint64_t now_ns)
{
	struct shard *shard = aligned_alloc(_Alignof(struct shard), sizeof(*shard));

	if (!shard)
		return NULL;
	memset(shard, 0, sizeof(*shard));
	if (pool_init(&shard->members, sizeof(struct member),
		      (uint32_t)hub->settings->memberships)) {
		free(shard);
		return NULL;
	}
	shard->hub = hub;
	shard->settings = hub->settings;
	shard->index = index;
	shard->now_ns = now_ns;
	list_init(&shard->sessions);
	flush_queue_init(&shard->flushes);
	list_init(&shard->starved);
	list_init(&shard->resumable);
	list_init(&shard->unverified);
	list_init(&shard->behind);
	shard->operator_session.shard = shard;
	list_init(&shard->operator_session.in_waiting);
	list_init(&shard->dossiers.waiting);
	shard->relay.publisher.shard = shard;
	list_init(&shard->relay.publisher.in_waiting);
	/* A guest's name and a member's id come from this, and should differ between nodes. */
	shard->sessions_made = hub->uplink ? (uint32_t)hub->uplink->node : 0;
	glob_index_init(&shard->patterns);
	screen_init(&shard->screen);
	drain_init(&shard->drain);
	heap_init(&shard->heap);
	wheel_init(&shard->wheel, now_ns);
	vitals_init(&shard->vitals, now_ns);
	if (index == 0)
		sweep_start(shard);
	return shard;
}

void shard_free(struct shard *shard)
{
	heap_destroy(&shard->heap);
	pool_destroy(&shard->members);
	free(shard);
}

void shard_post(struct shard *shard, unsigned worker, struct letter *letter)
{
	inbox_post(&shard->hub->shards[worker]->inbox, letter);
	shard->wakeups |= UINT64_C(1) << worker;
}

uint64_t shard_take_wakeups(struct shard *shard)
{
	uint64_t others = shard->wakeups & ~shard_bit(shard);

	shard->wakeups = 0;
	return others;
}

void shard_sort_inbox(struct shard *shard)
{
	struct letter *next;

	for (struct letter *letter = inbox_take_all(&shard->inbox); letter; letter = next) {
		next = letter->next;
		switch (letter->kind) {
		case LETTER_DELIVERY:
			letter_queue_push(&shard->deliveries, letter);
			break;
		case LETTER_DATAGRAM:
			letter_queue_push(&shard->handed_over, letter);
			break;
		case LETTER_ARRIVAL:
			letter_queue_push(&shard->balance.arrivals, letter);
			break;
		case LETTER_ERRAND:
			letter_queue_push(&shard->dossiers.returned, letter);
			break;
		case LETTER_NEWS:
		case LETTER_FOLLOWED:
			letter_queue_push(&shard->relay.queue, letter);
			break;
		case LETTER_CREDIT:
			parcel_come_home(shard, letter);
			break;
		}
	}
}

static void take_over_datagrams(struct shard *shard)
{
	shard_sort_inbox(shard);
	for (unsigned i = 0; i < TURN_HANDOVERS && shard->handed_over.first; i++)
		datagram_take_over(shard, letter_queue_pop(&shard->handed_over));
}

static void hear_from_cluster(struct shard *shard)
{
	relay_pass_on(shard);
	shard_sort_inbox(shard);
	if (shard->has_lost_news)
		relay_close_members(shard);
	dossiers_take_returned(shard);
}

static bool has_cluster_work(const struct shard *shard)
{
	return shard->hub->uplink &&
	       (relay_has_work(shard) || shard->dossiers.returned.first || shard->has_lost_news);
}

void shard_spend(struct session *session, uint64_t steps)
{
	struct shard *shard = session->shard;

	shard->request_steps += steps;
	if (!steps || shard->request_steps < TURN_REQUEST_STEPS || session->state != SESSION_OPEN)
		return;
	session_resume_later(session);
	session_mark_dirty(session);
	shard_count(shard, request_pauses, 1);
}

/* One that has had its turn goes behind those that have not, and the first has one whatever the
 * others have spent, so no stream of tokens can keep a client out. */
static void resume_unverified(struct shard *shard)
{
	struct verifier *verifier = &shard->verifier;
	struct session *session;

	while ((session = list_first(&shard->unverified, struct session, in_waiting))) {
		verifier->turn_cost = MIN(verifier->turn_cost, VERIFIER_TURN_COST - 1);
		list_remove(&session->in_waiting);
		session->transport->resume(session);
		if (verifier->turn_cost >= VERIFIER_TURN_COST)
			return;
	}
}

/* It takes the whole list first, so a session that comes back waits for the next turn. */
static void resume_sessions(struct shard *shard)
{
	struct session *session;
	struct list due;

	list_take_all(&due, &shard->resumable);
	while ((session = list_first(&due, struct session, in_waiting))) {
		list_remove(&session->in_waiting);
		session->transport->resume(session);
	}
	resume_unverified(shard);
	publish_commit(shard);
}

static bool has_work(const struct shard *shard)
{
	return shard->draft.session || shard->deliveries.first || shard->handed_over.first ||
	       !flush_queue_is_empty(&shard->flushes) || !list_is_empty(&shard->resumable) ||
	       !list_is_empty(&shard->unverified) || !inbox_is_empty(&shard->inbox) ||
	       !list_is_empty(&shard->behind) || shard->withheld.first ||
	       shard->balance.arrivals.first || memory_is_over_limit(shard) ||
	       has_cluster_work(shard);
}

void shard_begin_turn(struct shard *shard, uint64_t now_ns, int64_t wall_s)
{
	shard->now_ns = now_ns;
	shard->wall_s = wall_s;
	shard->request_steps = 0;
	shard->caught_up = (struct delivery_work){ 0 };
	shard->verifier.turn_cost = 0;
	heap_collect(&shard->heap);
}

bool shard_end_turn(struct shard *shard)
{
	bool worked;

	wheel_advance(&shard->wheel, shard->now_ns, TURN_TIMERS);
	worked = has_work(shard);
	if (worked) {
		take_over_datagrams(shard);
		balance_admit_arrivals(shard, TURN_ARRIVALS);
		if (shard->hub->uplink)
			hear_from_cluster(shard);
		memory_enforce(shard);
		shard_deliver(shard);
		shard_resume_those_behind(shard);
		resume_sessions(shard);
		flush_sessions(shard);
	}
	memory_report(shard);
	return worked;
}

uint64_t shard_next_turn_ns(const struct shard *shard)
{
	return has_work(shard) ? shard->now_ns : wheel_next_ns(&shard->wheel);
}

void shard_close_sessions(struct shard *shard)
{
	shard->is_stopping = true;
	shard_catch_up(shard);
	balance_admit_arrivals(shard, UINT_MAX);
	list_for_each (node, &shard->sessions)
		session_close(container_of(node, struct session, in_shard),
			      shard_stop_reason(shard));
}

bool shard_close_owed_sessions(struct shard *shard)
{
	bool has_any = false;

	list_for_each (node, &shard->sessions) {
		struct session *session = container_of(node, struct session, in_shard);

		has_any |= session->state == SESSION_OPEN;
		session_close_now(session, shard_stop_reason(shard));
	}
	return has_any;
}
