#include "core/drain.h"

#include "core/session.h"
#include "core/shard.h"

/* Each close is a send, and a notice to the member's rooms. */
#define CLOSES_PER_TURN 128
#define NEXT_LAP_NS NS_PER_S

static bool must_go(const struct session *session)
{
	return drain_concerns(session) && !drain_is_newcomer(session);
}

static uint64_t next_due_ns(const struct drain *drain)
{
	if (drain->seen_ns >= drain->ends_ns)
		return drain->seen_ns;
	return drain->seen_ns + (drain->ends_ns - drain->seen_ns) / drain->unseen;
}

/* The list turns as it goes, so there is no place to keep in it while sessions come and go. */
static void see_first(struct shard *shard)
{
	struct session *session = list_first(&shard->sessions, struct session, in_shard);

	list_move_to_end(&shard->sessions, &session->in_shard);
	if (must_go(session))
		session_close(session, CLOSE_DRAINED);
}

static void start_lap(struct shard *shard, uint64_t at_ns)
{
	struct drain *drain = &shard->drain;

	drain->unseen = shard_session_count(shard);
	drain->seen_ns = at_ns;
	if (drain->left)
		wheel_arm(&shard->wheel, &drain->timer, next_due_ns(drain));
}

/* The screen's review turns the same list, and must miss nobody, so this waits for it. It may move
 * a session out of this lap's reach, which is why laps go on until none is left. */
static void let_some_go(struct timer *timer)
{
	struct shard *shard = container_of(timer, struct shard, drain.timer);
	struct drain *drain = &shard->drain;
	unsigned budget = shard->screen.unreviewed ? 0 : CLOSES_PER_TURN;

	if (!drain->left)
		return;
	for (; budget && drain->unseen && next_due_ns(drain) <= shard->now_ns; budget--) {
		drain->seen_ns = next_due_ns(drain);
		drain->unseen--;
		see_first(shard);
	}
	if (drain->unseen)
		wheel_arm(&shard->wheel, timer, MAX(next_due_ns(drain), shard->now_ns + 1));
	else
		start_lap(shard, shard->now_ns + NEXT_LAP_NS);
}

void drain_init(struct drain *drain)
{
	timer_init(&drain->timer, let_some_go);
}

void drain_begin(struct shard *shard, uint64_t now_ns, uint64_t ends_ns)
{
	struct drain *drain = &shard->drain;

	if (!drain->is_on) {
		drain->is_on = true;
		drain->first_newcomer = shard->sessions_made * shard->hub->shard_count + 1;
		drain->left = shard_session_count(shard) - drain->admins;
	}
	drain->ends_ns = ends_ns;
	start_lap(shard, now_ns);
}

void drain_cancel(struct shard *shard)
{
	shard->drain.is_on = false;
	shard->drain.left = 0;
	timer_cancel(&shard->drain.timer);
}

bool drain_bars(const struct shard *shard, const struct listener *listener)
{
	return shard->drain.is_on && !listener->service->is_admin &&
	       !listener->service->drains_by_request;
}

bool drain_concerns(const struct session *session)
{
	return session->shard->drain.is_on && !session->is_admin;
}

bool drain_is_newcomer(const struct session *session)
{
	return session->id >= session->shard->drain.first_newcomer;
}

void drain_forget(const struct session *session)
{
	struct drain *drain = &session->shard->drain;

	drain->admins -= session->is_admin;
	if (must_go(session))
		drain->left--;
}
