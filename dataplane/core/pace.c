#include "core/pace.h"

#include "core/shard.h"
#include "filter/meter.h"

struct pace {
	struct table_node node; /* no two of a worker's have the same hash */
	struct timer timer; /* for the end of a wait, and then of the debt */
	struct session *session;
	uint64_t paid_until_ns;
};

static uint64_t interval_ns(const struct settings *settings)
{
	return NS_PER_S / settings->publish_rate;
}

static uint64_t burst_ns(const struct settings *settings)
{
	uint64_t burst = settings->publish_burst ? settings->publish_burst : settings->publish_rate;

	return burst * interval_ns(settings);
}

/* A debt beyond the burst dates from before a reload, and is forgiven. */
static uint64_t bound_debt(const struct shard *shard, uint64_t paid_until_ns)
{
	return MIN(MAX(paid_until_ns, shard->now_ns), shard->now_ns + burst_ns(shard->settings));
}

/* How long until there is room for one more publish, given a debt that is bounded. */
static uint64_t wait_ns(const struct shard *shard, uint64_t paid_until_ns)
{
	uint64_t debt_ns = paid_until_ns - shard->now_ns + interval_ns(shard->settings);

	return debt_ns - MIN(debt_ns, burst_ns(shard->settings));
}

/* A worker's ids are evenly spaced, so dividing by the space fills the buckets evenly. */
static uint64_t hash_of(const struct session *session)
{
	return session->id / session->shard->hub->shard_count;
}

static struct pace *find(const struct session *session)
{
	uint64_t hash = hash_of(session);
	struct table_node *node = table_match(table_chain(&session->shard->paces, hash), hash);

	return node ? container_of(node, struct pace, node) : NULL;
}

static void release(struct pace *pace)
{
	struct shard *shard = pace->session->shard;

	timer_cancel(&pace->timer);
	table_remove(&shard->paces, &shard->heap, &pace->node);
	heap_free(&shard->heap, pace);
}

void pace_forget(struct session *session)
{
	struct pace *pace = session->shard->paces.count ? find(session) : NULL;

	if (pace)
		release(pace);
}

/* A session that was waiting for credit instead asks again, and goes on waiting. */
static void on_timer(struct timer *timer)
{
	struct pace *pace = container_of(timer, struct pace, timer);
	struct shard *shard = pace->session->shard;

	if (list_is_linked(&pace->session->in_waiting))
		session_resume_later(pace->session);
	if (pace->paid_until_ns > shard->now_ns)
		wheel_arm(&shard->wheel, timer, pace->paid_until_ns);
	else
		release(pace);
}

bool pace_allows(struct session *session)
{
	struct pace *pace = find(session);

	if (!pace)
		return true;
	pace->paid_until_ns = bound_debt(session->shard, pace->paid_until_ns);
	return wait_ns(session->shard, pace->paid_until_ns) == 0;
}

void pace_resume_when_due(struct session *session)
{
	struct shard *shard = session->shard;
	struct pace *pace = find(session);

	wheel_arm(&shard->wheel, &pace->timer, shard->now_ns + wait_ns(shard, pace->paid_until_ns));
}

static struct pace *open_pace(struct session *session)
{
	struct shard *shard = session->shard;
	struct pace *pace = heap_alloc(&shard->heap, sizeof(*pace));

	if (!pace)
		return NULL;
	*pace = (struct pace){ .session = session };
	table_insert(&shard->paces, &shard->heap, &pace->node, hash_of(session));
	timer_init(&pace->timer, on_timer);
	wheel_arm(&shard->wheel, &pace->timer, shard->now_ns + interval_ns(shard->settings));
	return pace;
}

bool pace_charge(struct session *session)
{
	struct shard *shard = session->shard;
	struct pace *pace = find(session);

	if (!pace && !(pace = open_pace(session)))
		return false;
	pace->paid_until_ns = bound_debt(shard, pace->paid_until_ns) + interval_ns(shard->settings);
	return true;
}

enum refusal pace_charge_source(struct shard *shard, const struct ip *source)
{
	struct meter_account *account;
	uint64_t paid_until_ns;
	bool is_allowed;
	__u32 words[4];

	memcpy(words, source, sizeof(words));
	account = meter_account(shard->hub->publishers, words, shard->now_ns);
	paid_until_ns = bound_debt(shard, shared_load(account->paid_until_ns));
	is_allowed = wait_ns(shard, paid_until_ns) == 0;
	shared_store(account->paid_until_ns,
		     paid_until_ns + (is_allowed ? interval_ns(shard->settings) : 0));
	return is_allowed ? REFUSAL_NONE : refuse(shard, REFUSAL_PUBLISH_RATE);
}
