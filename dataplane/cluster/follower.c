#include "cluster/follower.h"

#include <errno.h>

#include "base/clock.h"
#include "cluster/record.h"
#include "core/relay.h"

#define SURVEY_PERIOD_NS (250 * NS_PER_MS)
#define CHECK_PERIOD_NS (100 * NS_PER_MS)
/* A room is checked no more often than this. */
#define CHECK_REST_NS NS_PER_S
/* How long a new leader may take to reach what its predecessor had stored. */
#define SHORT_LOG_PATIENCE_NS (5 * NS_PER_S)

#define NEWS_BYTES_MAX (8 * MIB)
#define RELAY_PAUSE_NS NS_PER_MS
/* Between two looks at the errands and the clock. */
#define ROUND_ARRIVALS 1024

struct rounds {
	struct follower follower;
	struct letter_queue unsurveyed; /* errands that wait for a survey later than themselves */
	struct letter_queue
		surveyed; /* those of one survey, which wait for the follower to reach it */
	uint64_t surveyed_last, surveyed_ns;
	uint64_t next_survey_ns, next_check_ns;
	bool is_sound; /* the last survey succeeded */
	uint64_t short_since_ns; /* since when the log has lacked records that it had, or 0 */

	/* The end of the log at some survey. If nothing goes wrong for a while, it has all come. */
	uint64_t mark, mark_ns;
};

static void take_errands(struct rounds *rounds)
{
	struct follower *follower = &rounds->follower;
	struct letter_queue errands = { 0 };
	struct errand *errand;

	desk_collect(follower->desk, &errands);
	while ((errand = errand_of(letter_queue_pop(&errands)))) {
		if (errand->kind == ERRAND_UNFOLLOW) {
			tracks_unfollow(&follower->tracks, errand->space, errand_name(errand));
			heap_free(&follower->desk->heap, errand);
		} else if (tracks_follow(&follower->tracks, errand->space, errand_name(errand))) {
			letter_queue_push(&rounds->unsurveyed, &errand->letter);
		} else {
			desk_send_home(follower->desk, errand, REFUSAL_NO_MEMORY);
		}
	}
}

/* A server that lost its last writes would give their sequences to other records. */
static int await_whole_log(struct rounds *rounds, const struct log_state *log, struct error *error)
{
	struct follower *follower = &rounds->follower;
	uint64_t now_ns = clock_now_ns();

	if (log->epoch != follower->log.epoch || log->last >= follower->highest) {
		rounds->short_since_ns = 0;
		return 0;
	}
	rounds->short_since_ns = rounds->short_since_ns ?: now_ns;
	if (now_ns - rounds->short_since_ns < SHORT_LOG_PATIENCE_NS)
		return error_set(error, -EAGAIN, "the stream lacks records that it had before");
	follower->has_gap = true;
	return 0;
}

static void plan_replay(struct rounds *rounds, const struct log_state *log)
{
	struct follower *follower = &rounds->follower;

	if (!follower->log.epoch ||
	    (list_is_empty(&follower->tracks.followed) && log->epoch == follower->log.epoch))
		follower->settled = log->last;
	else if (log->epoch != follower->log.epoch || follower->settled + 1 < log->first)
		follower->has_gap = true;
	follower->replay_to = log->last;
	rounds->mark = 0;
}

static void settle(struct rounds *rounds, const struct log_state *log, uint64_t now_ns)
{
	struct follower *follower = &rounds->follower;
	const struct arrival *waiting = arrivals_first(&follower->cluster->arrivals);

	if (!follower_is_in_step(follower) || now_ns - rounds->mark_ns < SURVEY_PERIOD_NS ||
	    (waiting && waiting->came_ns < rounds->mark_ns + SURVEY_PERIOD_NS))
		return;
	follower->settled = MAX(follower->settled, rounds->mark);
	rounds->mark = log->last;
	rounds->mark_ns = now_ns;
}

/* NATS had each subscription before it answered, so all that follows `last` will come by itself. */
static void start_tracks(struct rounds *rounds)
{
	struct follower *follower = &rounds->follower;
	struct errand *errand;

	rounds->surveyed_last = follower->log.last;
	rounds->surveyed_ns = clock_now_ns();
	while ((errand = errand_of(letter_queue_pop(&rounds->unsurveyed)))) {
		struct track *track =
			tracks_of_name(&follower->tracks, errand->space, errand_name(errand));

		errand->count = tracks_activate(&follower->tracks, track, follower->log.last);
		letter_queue_push(&rounds->surveyed, &errand->letter);
	}
}

static void take_survey(struct rounds *rounds, const struct log_state *log, uint64_t interruptions)
{
	struct follower *follower = &rounds->follower;

	if (interruptions != follower->interruptions || log->epoch != follower->log.epoch ||
	    log->leader != follower->log.leader)
		plan_replay(rounds, log);
	else
		settle(rounds, log, clock_now_ns());
	follower->interruptions = interruptions;
	follower->log = *log;
	follower->highest = MAX(follower->highest, log->last);
	if (follower->has_gap) {
		catch_up_give_up(follower);
		rounds->surveyed_last = log->last;
	}
	if (!follower->has_gap && !rounds->surveyed.first)
		start_tracks(rounds);
}

static void survey(struct rounds *rounds)
{
	struct cluster *cluster = rounds->follower.cluster;
	uint64_t interruptions = cluster->interruptions;
	struct log_state log;
	struct error error;
	int status;

	/* The replay will bring these, and a queue that stayed full would interrupt it for ever. */
	if (interruptions != rounds->follower.interruptions)
		arrivals_drop_all(&cluster->arrivals);
	status = streams_survey(cluster, !cluster->epoch, &log, &error);
	status = status ?: await_whole_log(rounds, &log, &error);
	rounds->is_sound = status == 0;
	rounds->next_survey_ns =
		clock_now_ns() + (status == -EAGAIN ? RETRY_PAUSE_NS : SURVEY_PERIOD_NS);
	if (status)
		cluster->interruptions++;
	else
		take_survey(rounds, &log, interruptions);
	cluster->epoch = status ? 0 : log.epoch;
	cluster_note_health(cluster, status ? &error : NULL);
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
static void answer_some(struct rounds *rounds)
{
	struct follower *follower = &rounds->follower;
	struct track *owed[CHECKS_MAX];
	struct letter *end = rounds->surveyed.first;
	uint64_t last = rounds->surveyed_last;
	size_t count = 0;

	for (; end && count < CHECKS_MAX; end = end->next) {
		const struct errand *errand = errand_of(end);
		struct track *track = track_of(follower, errand);

		if (errand->count && track->through < last && (!count || owed[count - 1] != track))
			owed[count++] = track;
	}
	catch_up_check(follower, owed, count, last);
	while (follower_is_in_step(follower) && rounds->surveyed.first != end)
		answer(follower, errand_of(letter_queue_pop(&rounds->surveyed)), last);
}

/* A check that got ahead of the arrivals would fetch a record out of its turn among rooms. */
static bool has_taken_arrivals_of_survey(struct rounds *rounds)
{
	const struct arrival *waiting = arrivals_first(&rounds->follower.cluster->arrivals);

	return !waiting || waiting->came_ns > rounds->surveyed_ns;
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

static void follow_live(struct rounds *rounds, uint64_t now_ns)
{
	struct follower *follower = &rounds->follower;

	take_arrivals(follower);
	if (rounds->surveyed.first && has_taken_arrivals_of_survey(rounds))
		answer_some(rounds);
	if (now_ns < rounds->next_check_ns)
		return;
	rounds->next_check_ns = now_ns + CHECK_PERIOD_NS;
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

static bool is_replaying(const struct rounds *rounds)
{
	const struct follower *follower = &rounds->follower;

	return rounds->is_sound && !follower->has_gap && follower->settled < follower->replay_to;
}

/* A new errand is not kept waiting for the next survey, unless something is wrong. */
static uint64_t next_survey_ns(const struct rounds *rounds)
{
	bool is_wanted = rounds->unsurveyed.first && !rounds->surveyed.first;

	return is_wanted && follower_is_in_step(&rounds->follower) ? 0 : rounds->next_survey_ns;
}

static uint64_t next_round_ns(struct rounds *rounds, uint64_t now_ns)
{
	struct follower *follower = &rounds->follower;
	bool has_live_work = rounds->surveyed.first || arrivals_first(&follower->cluster->arrivals);

	if (is_replaying(rounds) || (follower_is_in_step(follower) && has_live_work))
		return relay_has_room(follower) ? now_ns : now_ns + RELAY_PAUSE_NS;
	if (follower_is_in_step(follower) && !list_is_empty(&follower->tracks.followed))
		return MIN(next_survey_ns(rounds), rounds->next_check_ns);
	return next_survey_ns(rounds);
}

static void do_round(struct rounds *rounds)
{
	struct follower *follower = &rounds->follower;
	uint64_t now_ns = clock_now_ns();

	take_errands(rounds);
	if (now_ns >= next_survey_ns(rounds)) {
		survey(rounds);
		tracks_tidy(&follower->tracks, follower->settled, now_ns);
	}
	if (follower_is_in_step(follower))
		follow_live(rounds, now_ns);
	else if (is_replaying(rounds) && relay_has_room(follower))
		catch_up_replay(follower);
	desk_fail_overdue(follower->desk, &rounds->surveyed);
	desk_fail_overdue(follower->desk, &rounds->unsurveyed);
	report_lag(follower, now_ns);
}

void follower_run(struct desk *desk)
{
	struct rounds rounds = {
		.follower = { .desk = desk, .cluster = desk->cluster, .replay_step = 1 }
	};

	tracks_init(&rounds.follower.tracks, desk->cluster, &desk->heap);
	while (!desk->cluster->is_stopping) {
		do_round(&rounds);
		desk_wait(desk, next_round_ns(&rounds, clock_now_ns()));
	}
	take_errands(&rounds);
	desk_fail_overdue(desk, &rounds.surveyed);
	desk_fail_overdue(desk, &rounds.unsurveyed);
	tracks_unsubscribe_all(&rounds.follower.tracks);
	desk_wake_workers(desk);
}
