#include "core/screen.h"

#include "core/access.h"
#include "core/shard.h"
#include "filter/guards.h"
#include "filter/meter.h"
#include "filter/rules.h"

/* Each costs a search of the rules, so this many keep a turn well under a millisecond. */
#define REVIEWS_PER_TURN 1024
/* The allowance builds up meanwhile, so waiting longer costs a source no throughput, and saves
 * waking its many connections for each packet. */
#define RETRY_MIN_NS (50 * NS_PER_MS)

/* Where on its way a packet is judged. */
enum post {
	BEFORE_KERNEL,
	AT_SOCKET,
	IN_BYPASS,
};

static uint64_t interval_of(const struct shard *shard)
{
	return shared_load(shard->screen.policy.meter->interval_ns);
}

static uint64_t stream_interval_of(const struct shard *shard, const struct ip *source)
{
	uint64_t interval_ns = interval_of(shard);

	return interval_ns && !prefix_list_contains(&shard->settings->trusted_proxies, source)
		       ? interval_ns
		       : 0;
}

static struct meter_account *account_of(struct shard *shard, const struct ip *source)
{
	__u32 words[4];

	memcpy(words, source, sizeof(words));
	return meter_account(shard->screen.policy.meter, words, shard->now_ns);
}

static void count_hit(const struct rules *rules, const struct rule *rule)
{
	if (rule)
		atomic_fetch_add_explicit(rules_hits(rules, rule), 1, memory_order_relaxed);
}

static enum verdict judge(struct shard *shard, const struct ip *source, uint64_t interval_ns,
			  enum post post)
{
	const struct rules *rules = shard->screen.policy.rules;
	const struct rule *rule = rules_match(rules, source);
	struct meter_account *account;

	if (rule && rule->action == RULE_DENY) {
		count_hit(rules, rule);
		return VERDICT_DENIED;
	}
	if (!rule && !interval_ns)
		return VERDICT_PASS;
	account = account_of(shard, source);
	if (post == AT_SOCKET && meter_take_pass(account))
		return VERDICT_PASS;
	count_hit(rules, rule);
	if (!meter_charge(account, interval_ns, shard->now_ns))
		return VERDICT_OVER_RATE;
	if (post == BEFORE_KERNEL)
		meter_leave_pass(account);
	return VERDICT_PASS;
}

static bool count_drop(struct shard *shard, enum verdict verdict)
{
	shard_count(shard, drop_filter_denied, verdict == VERDICT_DENIED);
	shard_count(shard, drop_filter_rate, verdict == VERDICT_OVER_RATE);
	return verdict == VERDICT_PASS;
}

bool screen_admits_datagram(struct shard *shard, const struct ip *source)
{
	return count_drop(shard, judge(shard, source, interval_of(shard), AT_SOCKET));
}

bool screen_admits_bypassed(struct shard *shard, const struct ip *source)
{
	return count_drop(shard, judge(shard, source, interval_of(shard), IN_BYPASS));
}

bool screen_admits_frame(struct shard *shard, struct bytes frame)
{
	struct filter_heading heading = { 0 };
	uint64_t interval_ns;
	enum guard guard;
	struct ip source;

	if (!frame_read_heading(frame.data, frame.data + frame.len, &heading))
		return true;
	guard = guards_find(shard->screen.policy.guards, &heading.target);
	if (guard == GUARD_NONE)
		return true;
	source = ip_from_v6(heading.source);
	if (heading.target.protocol == PROTOCOL_UDP)
		interval_ns = interval_of(shard);
	else
		interval_ns = guard == GUARD_PROXIED ? 0 : stream_interval_of(shard, &source);
	return count_drop(shard, judge(shard, &source, interval_ns, BEFORE_KERNEL));
}

/* A client on a Unix socket has no address. */
static enum verdict judge_stream(struct shard *shard, const struct ip *client, bool is_proxy)
{
	if (ip_is_wildcard(client))
		return VERDICT_PASS;
	return judge(shard, client, is_proxy ? 0 : stream_interval_of(shard, client), AT_SOCKET);
}

enum verdict screen_judge_client(struct shard *shard, const struct ip *client, bool is_proxy)
{
	enum verdict verdict = judge_stream(shard, client, is_proxy);

	shard_count(shard, refused_filter_denied, verdict == VERDICT_DENIED);
	shard_count(shard, refused_filter_rate, verdict == VERDICT_OVER_RATE);
	return verdict;
}

enum verdict screen_judge_input(struct shard *shard, const struct ip *client)
{
	enum verdict verdict = judge_stream(shard, client, false);

	shard_count(shard, closed_filter, verdict == VERDICT_DENIED);
	shard_count(shard, filter_pauses, verdict == VERDICT_OVER_RATE);
	return verdict;
}

bool screen_settle_input(struct shard *shard, const struct ip *client)
{
	return meter_charge(account_of(shard, client), interval_of(shard), shard->now_ns);
}

uint64_t screen_retry_ns(const struct shard *shard)
{
	return shard->now_ns + MAX(interval_of(shard), RETRY_MIN_NS);
}

bool screen_cuts_off(struct shard *shard, const struct ip *source)
{
	const struct rule *rule =
		shard_screens(shard) ? rules_match(shard->screen.policy.rules, source) : NULL;
	bool is_denied = rule && rule->action == RULE_DENY && !ip_is_wildcard(source);

	shard_count(shard, closed_filter, is_denied);
	return is_denied;
}

/* The list turns as it goes, so there is no place to keep in it while sessions come and go. */
static void review_sessions(struct timer *timer)
{
	struct shard *shard = container_of(timer, struct shard, screen.review_timer);
	uint64_t count = MIN(shard->screen.unreviewed, REVIEWS_PER_TURN);

	shard->screen.unreviewed -= count;
	while (count-- && !list_is_empty(&shard->sessions)) {
		struct session *session =
			container_of(shard->sessions.next, struct session, in_shard);

		list_move_to_end(&shard->sessions, &session->in_shard);
		access_review(session);
		if (session->state != SESSION_ABORTED)
			session->transport->review(session);
	}
	if (shard->screen.unreviewed)
		wheel_arm(&shard->wheel, timer, shard->now_ns);
}

void screen_init(struct screen *screen)
{
	timer_init(&screen->review_timer, review_sessions);
}

void screen_review_sessions(struct shard *shard)
{
	shard->screen.unreviewed = shard_session_count(shard);
	wheel_arm(&shard->wheel, &shard->screen.review_timer, shard->now_ns);
}

void screen_adopt(struct shard *shard, const struct screen_policy *policy)
{
	shard->screen.policy = *policy;
	if (policy->is_on && policy->rules->count)
		screen_review_sessions(shard);
}
