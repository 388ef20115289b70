/* A desk: one thread of the link, with an inbox that the workers post errands to.
 *
 * Threading: any thread may post to it and ring it. The rest is for its own.
 */
#pragma once

#include <pthread.h>

#include "core/errand.h"

struct stored;

struct desk {
	struct cluster *cluster;
	struct inbox *inbox;
	int doorbell;
	_Atomic bool is_asleep, was_rung;
	uint64_t workers_to_wake;
	pthread_t thread;
	struct heap heap; /* for what it sends the workers, so it must outlive them */
};

/* Returns 0 or -errno. */
int desk_init(struct desk *desk, struct cluster *cluster, struct inbox *inbox);
void desk_destroy(struct desk *desk);

/* Ends its wait, or makes the next return at once. */
void desk_ring(struct desk *desk);
/* Wakes the workers that it has posted to, and then sleeps until it is rung or until the time. */
void desk_wait(struct desk *desk, uint64_t until_ns);
/* Moves what was posted to the end of `errands`. */
void desk_collect(struct desk *desk, struct letter_queue *errands);

/* Posts a letter to a worker, which desk_wake_workers() or desk_wait() then wakes. */
void desk_post(struct desk *desk, unsigned worker, struct letter *letter);
void desk_send_home(struct desk *desk, struct errand *errand, enum refusal refusal);
void desk_wake_workers(struct desk *desk);

/* Whether it has been out for cluster.wait, or the link is stopping. */
bool desk_is_overdue(const struct desk *desk, const struct errand *errand);
/* Sends those at the front of a queue home with REFUSAL_CLUSTER_DOWN. */
void desk_fail_overdue(struct desk *desk, struct letter_queue *errands);

/* Makes `batches` a list of a stored record's, from the desk's heap. Returns as record_open(). */
int desk_open_record(struct desk *desk, uint64_t epoch, const struct stored *record,
		     enum space *space, struct list *batches);
