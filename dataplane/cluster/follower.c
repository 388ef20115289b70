#include "cluster/follower.h"

#include "base/clock.h"
#include "cluster/record.h"
#include "core/relay.h"

#define CHECK_PERIOD_NS (100 * NS_PER_MS)
/* A room is checked no more often than this. */
#define CHECK_REST_NS NS_PER_S

#define NEWS_BYTES_MAX (8 * MIB)
#define RELAY_PAUSE_NS NS_PER_MS
/* Between two looks at the errands and the clock. */
#define ROUND_ARRIVALS 1024

static void take_errands(struct follower *follower)
{
	struct letter_queue errands = { 0 };
	struct errand *errand;

	desk_collect(follower->desk, &errands);
	while ((errand = errand_of(letter_queue_pop(&errands)))) {
		if (errand->kind == ERRAND_UNFOLLOW) {
			tracks_unfollow(&follower->tracks, errand->space, errand_name(errand));
			heap_free(&follower->desk->heap, errand);
		} else if (tracks_follow(&follower->tracks, errand->space, errand_name(errand))) {
			letter_queue_push(&follower->unsurveyed, &errand->letter);
		} else {
			desk_send_home(follower->desk, errand, REFUSAL_NO_MEMORY);
		}
	}
}

static bool relay_has_room(const struct follower *follower)
{
	return follower->cluster->uplink.news_bytes < NEWS_BYTES_MAX;
}

static void take_arrivals(struct follower *follower)
{
	struct cluster *cluster = follower->cluster;
	struct arrival *arrival;

	for (unsigned i = 0;
	     i < ROUND_ARRIVALS && follower_is_in_step(follower) && relay_has_room(follower) &&
	     (arrival = arrivals_first(&cluster->arrivals));
	     i++) {
		catch_up_with_arrival(follower, arrival->message);
		arrivals_drop_first(&cluster->arrivals);
	}
	desk_wake_workers(follower->desk);
}

static struct track *track_of(const struct follower *follower, const struct errand *errand)
{
	return tracks_of_name(&follower->tracks, errand->space, errand_name(errand));
}

/* The room on this node may have had news from beyond the survey, and did not keep it. */
static void answer(struct follower *follower, struct errand *errand, uint64_t last)
{
	errand->position = record_position(follower->log.epoch,
					   MAX(last, track_of(follower, errand)->through));
	errand->letter.kind = LETTER_FOLLOWED;
	desk_post(follower->desk, RELAY_WORKER, &errand->letter);
}

/* A track that was running already is checked first, since the request may follow a publish that
 * another node has acknowledged. */
static void answer_some(struct follower *follower)
{
	struct track *owed[CHECKS_MAX];
	struct letter *end = follower->surveyed.first;
	uint64_t last = follower->surveyed_last;
	size_t count = 0;

	for (; end && count < CHECKS_MAX; end = end->next) {
		const struct errand *errand = errand_of(end);
		struct track *track = track_of(follower, errand);

		if (errand->may_lag && track->through < last &&
		    (!count || owed[count - 1] != track))
			owed[count++] = track;
	}
	catch_up_check(follower, owed, count, last);
	while (follower_is_in_step(follower) && follower->surveyed.first != end)
		answer(follower, errand_of(letter_queue_pop(&follower->surveyed)), last);
}

/* A check that got ahead of the arrivals would fetch a record out of its turn among rooms. */
static bool has_taken_arrivals_of_survey(struct follower *follower)
{
	const struct arrival *waiting = arrivals_first(&follower->cluster->arrivals);

	return !waiting || waiting->came_ns > follower->surveyed_ns;
}

static void check_some(struct follower *follower, uint64_t now_ns)
{
	struct list *followed = &follower->tracks.followed;
	struct track *due[CHECKS_MAX], *track;
	size_t count = 0;

	while (count < CHECKS_MAX && (track = list_first(followed, struct track, in_order)) &&
	       track->due_ns <= now_ns) {
		track->due_ns = now_ns + CHECK_REST_NS;
		list_move_to_end(followed, &track->in_order);
		if (track->is_active && track->through < follower->settled)
			due[count++] = track;
	}
	catch_up_check(follower, due, count, follower->settled);
}

static void follow_live(struct follower *follower, uint64_t now_ns)
{
	take_arrivals(follower);
	if (follower->surveyed.first && has_taken_arrivals_of_survey(follower))
		answer_some(follower);
	if (now_ns < follower->next_check_ns)
		return;
	follower->next_check_ns = now_ns + CHECK_PERIOD_NS;
	check_some(follower, now_ns);
}

static void report_lag(struct follower *follower, uint64_t now_ns)
{
	struct cluster *cluster = follower->cluster;
	const struct arrival *waiting = arrivals_first(&cluster->arrivals);

	cluster->lag_records = MAX(follower->replay_to, follower->settled) - follower->settled +
			       cluster->arrivals.count;
	cluster->lag_ns = waiting ? now_ns - MIN(now_ns, waiting->came_ns) : 0;
}

static bool is_replaying(const struct follower *follower)
{
	return follower->is_sound && !follower->has_gap && follower->settled < follower->replay_to;
}

/* A new errand is not kept waiting for the next survey, unless something is wrong. */
static uint64_t next_survey_ns(const struct follower *follower)
{
	bool is_wanted = follower->unsurveyed.first && !follower->surveyed.first;

	return is_wanted && follower_is_in_step(follower) ? 0 : follower->next_survey_ns;
}

static uint64_t next_round_ns(struct follower *follower, uint64_t now_ns)
{
	bool has_live_work =
		follower->surveyed.first || arrivals_first(&follower->cluster->arrivals);

	if (is_replaying(follower) || (follower_is_in_step(follower) && has_live_work))
		return relay_has_room(follower) ? now_ns : now_ns + RELAY_PAUSE_NS;
	if (follower_is_in_step(follower) && !list_is_empty(&follower->tracks.followed))
		return MIN(next_survey_ns(follower), follower->next_check_ns);
	return next_survey_ns(follower);
}

static void do_round(struct follower *follower)
{
	uint64_t now_ns = clock_now_ns();

	take_errands(follower);
	if (now_ns >= next_survey_ns(follower)) {
		survey_log(follower);
		tracks_tidy(&follower->tracks, follower->settled, now_ns);
	}
	if (follower_is_in_step(follower))
		follow_live(follower, now_ns);
	else if (is_replaying(follower) && relay_has_room(follower))
		catch_up_replay(follower);
	desk_fail_overdue(follower->desk, &follower->surveyed);
	desk_fail_overdue(follower->desk, &follower->unsurveyed);
	report_lag(follower, now_ns);
}

void follower_run(struct desk *desk)
{
	struct follower follower = { .desk = desk, .cluster = desk->cluster, .replay_step = 1 };

	tracks_init(&follower.tracks, desk->cluster, &desk->heap);
	while (!desk->cluster->is_stopping) {
		do_round(&follower);
		desk_wait(desk, next_round_ns(&follower, clock_now_ns()));
	}
	take_errands(&follower);
	desk_fail_overdue(desk, &follower.surveyed);
	desk_fail_overdue(desk, &follower.unsurveyed);
	tracks_unsubscribe_all(&follower.tracks);
	desk_wake_workers(desk);
}
