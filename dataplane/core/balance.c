#include "core/balance.h"

#include "core/shard.h"

/* Work counts half as much after each period, of 134 ms: long enough to ride out a burst or a
 * preemption, and short enough to follow a flood that starts or ends. */
#define PERIOD_BITS 27
#define PERIOD_NS (UINT64_C(1) << PERIOD_BITS)

/* A worker's load is its sessions and this many more, times one plus the share of its time by
 * which it is the busier. So work decides among a few connections, and a storm of them is shared
 * out before any has had time to cause work: never worse than about two to one. */
#define BASE_SESSIONS 64
#define ALL_THE_TIME 1024

/* Differences up to these are chance, and not worth a hand-over. */
#define WORK_SLACK (ALL_THE_TIME / 8)
#define LOAD_SLACK_DIVISOR 32

struct arrival {
	struct letter letter;
	unsigned listener;
	int fd;
};

/* `recent_work` is a period's number above the nanoseconds as of that period. The reader fades
 * them, since a worker that sleeps cannot. Its clock may be a little behind the writer's. */
static uint64_t recent_work_ns(const struct shard *shard, uint64_t now_ns)
{
	uint64_t word = atomic_load_explicit(&shard->balance.recent_work, memory_order_relaxed);
	int32_t periods = (int32_t)(uint32_t)((now_ns >> PERIOD_BITS) - (word >> 32));

	return (word & UINT32_MAX) >> MIN(MAX(periods, 0), 32);
}

void balance_note_work(struct shard *shard, uint64_t work_ns, uint64_t now_ns)
{
	uint64_t recent_ns;

	shard_count(shard, worker_busy_ns, work_ns);
	if (shard->hub->shard_count == 1)
		return;
	recent_ns = MIN(recent_work_ns(shard, now_ns) + work_ns, 2 * PERIOD_NS);
	atomic_store_explicit(&shard->balance.recent_work, now_ns >> PERIOD_BITS << 32 | recent_ns,
			      memory_order_relaxed);
}

/* Out of ALL_THE_TIME. Faded, all the periods before this one weigh as much as one. */
static int64_t busy_share(const struct shard *shard, uint64_t now_ns)
{
	uint64_t span_ns = PERIOD_NS + now_ns % PERIOD_NS;

	return (int64_t)(MIN(recent_work_ns(shard, now_ns), span_ns) * ALL_THE_TIME / span_ns);
}

/* Those on their way count, or all of a burst would follow the first. That also bounds them. */
static int64_t session_count(const struct shard *shard)
{
	uint64_t arriving = shard->balance.arriving;
	uint64_t closed = counter_read(&shard->counters, COUNTER_sessions_closed);

	return (int64_t)(arriving + counter_read(&shard->counters, COUNTER_sessions_opened) -
			 closed);
}

static int64_t load(const struct shard *shard, int64_t busier_by)
{
	return (BASE_SESSIONS + session_count(shard)) *
	       (ALL_THE_TIME + MAX(busier_by - WORK_SLACK, 0));
}

static bool is_more_loaded(const struct shard *shard, const struct shard *other)
{
	int64_t busier_by = busy_share(shard, shard->now_ns) - busy_share(other, shard->now_ns);
	int64_t others_load = load(other, -busier_by);

	return load(shard, busier_by) > others_load + others_load / LOAD_SLACK_DIVISOR;
}

/* One other at a time costs the same for any number of workers, and they do not all pick the same
 * one, as they would the least loaded. */
static struct shard *next_other(struct shard *shard)
{
	unsigned count = shard->hub->shard_count;
	unsigned distance = 1 + shard->balance.comparisons++ % (count - 1);

	return shard->hub->shards[(shard->index + distance) % count];
}

bool balance_hand_over(struct shard *shard, unsigned listener, int fd)
{
	struct arrival *arrival;
	struct shard *other;

	if (shard->hub->shard_count == 1)
		return false;
	other = next_other(shard);
	arrival = is_more_loaded(shard, other) ? heap_alloc(&shard->heap, sizeof(*arrival)) : NULL;
	if (!arrival)
		return false;
	*arrival =
		(struct arrival){ .letter.kind = LETTER_ARRIVAL, .listener = listener, .fd = fd };
	shard->listener_uses[listener]++;
	other->balance.arriving++;
	shard_post(shard, other->index, &arrival->letter);
	shard_count(shard, connections_handed_over, 1);
	return true;
}

void balance_admit_arrivals(struct shard *shard, unsigned budget)
{
	struct balance *balance = &shard->balance;

	for (; budget && balance->arrivals.first; budget--) {
		struct arrival *arrival =
			container_of(letter_queue_pop(&balance->arrivals), struct arrival, letter);

		balance->porter->admit(balance->porter, arrival->listener, arrival->fd);
		shard->listener_uses[arrival->listener]--;
		balance->arriving--;
		heap_free(&shard->heap, arrival);
	}
}
