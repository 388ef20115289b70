/* The archivist: fetches history from the log, by several searches at once (cluster/search.h). */
#include <errno.h>

#include "base/clock.h"
#include "cluster/jetstream.h"
#include "cluster/record.h"
#include "cluster/search.h"
#include "cluster/streams.h"
#include "cluster/subject.h"

#define JOBS_MAX 32

struct job {
	struct list node;
	struct errand *errand;
	struct search search;
	struct subject subject;
	bool lacks_memory;
};

struct archivist {
	struct desk *desk;
	struct letter_queue waiting;
	struct list jobs;
	unsigned job_count;
};

/* The requests of one round trip. */
struct round {
	size_t count;
	struct job *jobs[LOOKUPS_MAX];
	struct step *ranges[LOOKUPS_MAX];
	struct lookup lookups[LOOKUPS_MAX];
};

static struct job *job_of(struct list *node)
{
	return container_of(node, struct job, node);
}

static void start(struct archivist *archivist, struct errand *errand)
{
	struct desk *desk = archivist->desk;
	struct job *job = heap_alloc(&desk->heap, sizeof(*job));

	if (!job) {
		desk_send_home(desk, errand, REFUSAL_NO_MEMORY);
		return;
	}
	job->errand = errand;
	job->subject =
		subject_of(desk->cluster->options, AREA_LOG, SPACE_ROOMS, errand_name(errand));
	job->lacks_memory = !search_start(&job->search, &errand->past,
					  record_through(errand->position.sequence), &desk->heap);
	list_append(&archivist->jobs, &job->node);
	archivist->job_count++;
	cluster_count(desk->cluster, cluster_history_fetches, 1);
}

static void finish(struct archivist *archivist, struct job *job, enum refusal refusal)
{
	struct desk *desk = archivist->desk;

	search_end(&job->search);
	desk_send_home(desk, job->errand, job->lacks_memory ? REFUSAL_NO_MEMORY : refusal);
	list_remove(&job->node);
	archivist->job_count--;
	heap_free(&desk->heap, job);
}

static void plan_round(const struct archivist *archivist, struct round *round)
{
	size_t share = MIN(LOOKUPS_MAX / archivist->job_count, (unsigned)SEARCH_RANGES_MAX);

	round->count = 0;
	list_for_each (node, &archivist->jobs) {
		struct job *job = job_of(node);
		size_t at = round->count;

		round->count += search_next_ranges(&job->search, round->ranges + at, share);
		for (; at < round->count; at++) {
			round->jobs[at] = job;
			round->lookups[at] =
				(struct lookup){ .subject = job->subject.text,
						 .sequence = round->ranges[at]->first };
		}
	}
}

/* Returns false when out of memory. */
static bool take_found(struct desk *desk, struct job *job, struct step *range,
		       const struct stored *record)
{
	struct list batches;
	enum space space;
	int status = desk_open_record(desk, job->errand->position.epoch, record, &space, &batches);

	return status != -ENOMEM &&
	       search_found(&job->search, range, record->sequence, status ? NULL : &batches);
}

/* Returns whether every request was answered. */
static bool search_on(struct archivist *archivist)
{
	struct round round;
	bool is_well = true;

	plan_round(archivist, &round);
	jetstream_look_up(archivist->desk->cluster, STREAM_LOG, round.lookups, round.count);
	for (size_t i = 0; i < round.count; i++) {
		const struct lookup *lookup = &round.lookups[i];
		struct job *job = round.jobs[i];

		if (lookup->status && lookup->status != -ENOENT)
			is_well = false;
		else if (lookup->status || lookup->found.sequence > round.ranges[i]->last)
			search_found_none(&job->search, round.ranges[i]);
		else if (!take_found(archivist->desk, job, round.ranges[i], &lookup->found))
			job->lacks_memory = true;
	}
	jetstream_release(round.lookups, round.count);
	return is_well;
}

static bool take_due_records(struct archivist *archivist)
{
	bool is_any_done = false;

	list_for_each (node, &archivist->jobs) {
		struct job *job = job_of(node);

		search_take_due(&job->search, clock_now_ns());
		if (job->lacks_memory)
			search_end(&job->search);
		is_any_done |= search_is_done(&job->search);
	}
	return is_any_done;
}

/* Sends home the searches that are done. Returns whether NATS answered. */
static bool conclude(struct archivist *archivist)
{
	struct log_state log;
	struct error unused;

	if (streams_survey(archivist->desk->cluster, false, &log, &unused))
		return false;
	list_for_each (node, &archivist->jobs) {
		struct job *job = job_of(node);
		struct position end = job->errand->position;
		uint64_t past_end = record_through(end.sequence) + 1;

		if (!search_is_done(&job->search))
			continue;
		search_keep_from(&job->search,
				 log.epoch == end.epoch ? MIN(log.first, past_end) : past_end);
		finish(archivist, job, REFUSAL_NONE);
	}
	return true;
}

/* Returns whether to go on at once. */
static bool work(struct archivist *archivist)
{
	bool is_well = archivist->desk->cluster->epoch && search_on(archivist);

	if (take_due_records(archivist) && is_well)
		return conclude(archivist);
	return is_well;
}

static void take_errands(struct archivist *archivist)
{
	struct desk *desk = archivist->desk;
	struct letter_queue *waiting = &archivist->waiting;

	desk_collect(desk, waiting);
	list_for_each (node, &archivist->jobs)
		if (desk_is_overdue(desk, job_of(node)->errand))
			finish(archivist, job_of(node), REFUSAL_CLUSTER_DOWN);
	desk_fail_overdue(desk, waiting);
	while (waiting->first && archivist->job_count < JOBS_MAX)
		start(archivist, errand_of(letter_queue_pop(waiting)));
}

void archivist_run(struct desk *desk)
{
	struct archivist archivist = { .desk = desk };

	list_init(&archivist.jobs);
	while (!desk->cluster->is_stopping) {
		uint64_t rest_ns = NS_PER_S;

		take_errands(&archivist);
		if (archivist.job_count)
			rest_ns = work(&archivist) ? 0 : RETRY_PAUSE_NS;
		desk_wait(desk, clock_now_ns() + rest_ns);
	}
	take_errands(&archivist);
	desk_wake_workers(desk);
}
