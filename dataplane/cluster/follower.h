/* The follower: passes on to the relay every record that this node wants, once and in order.
 *
 * NATS republishes a record at most once, so the follower has three ways to find a loss:
 *   an interruption, such as a reconnection or a new leader: it reads the log on from `settled`;
 *   a record that names an earlier one of its room, which did not come: it fetches that room's;
 *   a slow round of checks, for a room whose last record was the one lost.
 * What it cannot fetch is a gap.
 */
#pragma once

#include "cluster/jetstream.h"
#include "cluster/streams.h"
#include "cluster/tracks.h"

/* How many tracks are asked after at once. What arrives meanwhile has to wait. */
#define CHECKS_MAX 16

struct follower {
	struct desk *desk;
	struct cluster *cluster;
	struct tracks tracks;

	struct log_state log; /* as last surveyed; its epoch is 0 before the first */
	uint64_t interruptions; /* those that have been allowed for */
	uint64_t highest; /* of all the records that it has met */
	uint64_t settled; /* it has had all that it wants up to this record */
	uint64_t replay_to; /* while `settled` is short of this, it reads the log */
	uint64_t replay_from; /* what `settled` was when that began */
	size_t replay_step; /* how many records it asks for at once */
	uint64_t replay_missing; /* a record that was not there when last asked for */
	bool has_gap; /* and has yet to say so */

	struct letter_queue unsurveyed; /* errands that wait for a survey later than themselves */
	struct letter_queue surveyed; /* one survey's errands, until the follower has reached it */
	uint64_t surveyed_last, surveyed_ns;
	uint64_t next_survey_ns, next_check_ns;
	bool is_sound; /* the last survey succeeded */
	uint64_t unanswered_since_ns; /* for move_if_stranded() */
	uint64_t short_since_ns; /* since when the log has lacked records that it had, or 0 */
	/* The end of the log at some survey. If nothing goes wrong for a while, it has all come. */
	uint64_t mark, mark_ns;
};

/* Whether what NATS republishes can be taken as it comes. */
static inline bool follower_is_in_step(const struct follower *follower)
{
	return follower->interruptions == follower->cluster->interruptions && !follower->has_gap &&
	       follower->settled >= follower->replay_to;
}

/* Asks after the log, plans a replay if there was an interruption, and starts the tracks of new
 * errands. It sets the cluster's epoch and health. */
void survey_log(struct follower *follower);

/* In catch_up.c. Each of these gives up by leaving the follower out of step. */

/* Passes on one record that came by itself, after any of its room's that did not. */
void catch_up_with_arrival(struct follower *follower, natsMsg *message);
/* Reads the next part of the log, towards `replay_to`. */
void catch_up_replay(struct follower *follower);
/* Makes sure that each of up to CHECKS_MAX tracks has had its records up to `last`. */
void catch_up_check(struct follower *follower, struct track **tracks, size_t count, uint64_t last);
/* Tells the relay of a gap, and goes on from the end of the log. */
void catch_up_give_up(struct follower *follower);
