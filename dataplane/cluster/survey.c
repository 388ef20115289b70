/* The follower's regular look at the log, which tells it whether it may have missed anything. */
#include <errno.h>

#include "base/clock.h"
#include "cluster/follower.h"
#include "cluster/move.h"

#define SURVEY_PERIOD_NS (250 * NS_PER_MS)
/* How long a new leader may take to reach what its predecessor had stored. */
#define SHORT_LOG_PATIENCE_NS (5 * NS_PER_S)

/* A server that lost its last writes would give their sequences to other records. */
static int await_whole_log(struct follower *follower, const struct log_state *log,
			   struct error *error)
{
	uint64_t now_ns = clock_now_ns();

	if (log->epoch != follower->log.epoch || log->last >= follower->highest) {
		follower->short_since_ns = 0;
		return 0;
	}
	follower->short_since_ns = follower->short_since_ns ?: now_ns;
	if (now_ns - follower->short_since_ns < SHORT_LOG_PATIENCE_NS)
		return error_set(error, -EAGAIN, "the stream lacks records that it had before");
	follower->has_gap = true;
	return 0;
}

static void plan_replay(struct follower *follower, const struct log_state *log)
{
	if (!follower->log.epoch ||
	    (list_is_empty(&follower->tracks.followed) && log->epoch == follower->log.epoch))
		follower->settled = log->last;
	else if (log->epoch != follower->log.epoch || follower->settled + 1 < log->first)
		follower->has_gap = true;
	follower->replay_from = follower->settled;
	follower->replay_to = log->last;
	follower->mark = 0;
}

static void settle(struct follower *follower, const struct log_state *log, uint64_t now_ns)
{
	const struct arrival *waiting = arrivals_first(&follower->cluster->arrivals);

	if (!follower_is_in_step(follower) || now_ns - follower->mark_ns < SURVEY_PERIOD_NS ||
	    (waiting && waiting->came_ns < follower->mark_ns + SURVEY_PERIOD_NS))
		return;
	follower->settled = MAX(follower->settled, follower->mark);
	follower->mark = log->last;
	follower->mark_ns = now_ns;
}

/* NATS had each subscription before it answered, so all that follows `last` will come by itself. */
static void start_tracks(struct follower *follower)
{
	struct errand *errand;

	follower->surveyed_last = follower->log.last;
	follower->surveyed_ns = clock_now_ns();
	while ((errand = errand_of(letter_queue_pop(&follower->unsurveyed)))) {
		struct track *track =
			tracks_of_name(&follower->tracks, errand->space, errand_name(errand));

		errand->may_lag = tracks_activate(&follower->tracks, track, follower->log.last);
		letter_queue_push(&follower->surveyed, &errand->letter);
	}
}

static void take_survey(struct follower *follower, const struct log_state *log,
			uint64_t interruptions)
{
	if (interruptions != follower->interruptions || log->epoch != follower->log.epoch ||
	    log->leader != follower->log.leader)
		plan_replay(follower, log);
	else
		settle(follower, log, clock_now_ns());
	follower->interruptions = interruptions;
	follower->log = *log;
	follower->highest = MAX(follower->highest, log->last);
	if (follower->has_gap) {
		catch_up_give_up(follower);
		follower->surveyed_last = log->last;
	}
	if (!follower->has_gap && !follower->surveyed.first)
		start_tracks(follower);
}

void survey_log(struct follower *follower)
{
	struct cluster *cluster = follower->cluster;
	uint64_t interruptions = cluster->interruptions;
	struct log_state log;
	struct error error;
	int status;

	/* The replay will bring these, and a queue that stayed full would interrupt it for ever. */
	if (interruptions != follower->interruptions)
		arrivals_drop_all(&cluster->arrivals);
	status = streams_survey(cluster, !cluster->epoch, &log, &error);
	move_if_stranded(cluster, status != -EAGAIN, &follower->unanswered_since_ns);
	status = status ?: await_whole_log(follower, &log, &error);
	follower->is_sound = status == 0;
	follower->next_survey_ns =
		clock_now_ns() + (status == -EAGAIN ? RETRY_PAUSE_NS : SURVEY_PERIOD_NS);
	if (status)
		cluster->interruptions++;
	else
		take_survey(follower, &log, interruptions);
	cluster->epoch = status ? 0 : log.epoch;
	cluster_note_health(cluster, status ? &error : NULL);
}
