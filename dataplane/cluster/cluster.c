#include "cluster/cluster.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/log.h"
#include "cluster/connection.h"
#include "cluster/streams.h"
#include "core/shard.h"

/* How long a start waits for a NATS that it can reach: enough for an election. */
#define START_PATIENCE_NS (10 * NS_PER_S)
#define START_POLL_NS (2 * NS_PER_MS)

static const struct desk_kind {
	const char *thread_name;
	void (*run)(struct desk *desk);
} desk_kinds[DESK_COUNT] = {
	[DESK_WRITER] = { "yodel-writer", writer_run },
	[DESK_FOLLOWER] = { "yodel-follower", follower_run },
	[DESK_ARCHIVIST] = { "yodel-archivist", archivist_run },
	[DESK_VALUES] = { "yodel-values", values_run },
	[DESK_PRESENCE] = { "yodel-presence", presence_run },
};

static void ring(struct uplink *uplink, unsigned desks)
{
	struct cluster *cluster = container_of(uplink, struct cluster, uplink);

	for (; desks; desks &= desks - 1)
		desk_ring(&cluster->desks[__builtin_ctz(desks)]);
}

static int open_parts(struct cluster *cluster, struct error *error)
{
	int status = 0;

	for (unsigned i = 0; i < DESK_COUNT; i++)
		status =
			desk_init(&cluster->desks[i], cluster, &cluster->uplink.desks[i]) ?: status;
	if (status)
		return error_set(error, status,
				 "no descriptors for the cluster's link: %s; raise 'ulimit -n'",
				 strerror(-status));
	if (getentropy(&cluster->uplink.node, sizeof(cluster->uplink.node)))
		return error_set(error, -errno, "cannot get random bytes: %m; allow getrandom(2)");
	return 0;
}

int cluster_new(const struct cluster_options *options, unsigned worker_count, struct cluster **made,
		struct error *error)
{
	struct cluster *cluster = aligned_alloc(_Alignof(struct cluster), sizeof(*cluster));
	int status;

	if (!cluster)
		return error_set(error, -ENOMEM, "out of memory for the cluster's link");
	*cluster = (struct cluster){
		.uplink = { .globs = options->globs,
			    .glob_count = options->glob_count,
			    .queue_bytes = options->queue_bytes / worker_count,
			    .ring = ring },
		.options = options,
		.health.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	status = open_parts(cluster, error);
	if (status)
		cluster_free(cluster);
	else
		*made = cluster;
	return status;
}

struct uplink *cluster_uplink(struct cluster *cluster)
{
	return cluster ? &cluster->uplink : NULL;
}

static void *run_desk(void *argument)
{
	struct desk *desk = argument;
	const struct desk_kind *kind = &desk_kinds[desk - desk->cluster->desks];

	pthread_setname_np(pthread_self(), kind->thread_name);
	kind->run(desk);
	return NULL;
}

static int refuse_thread(int failure, struct error *error)
{
	return error_set(error, -failure,
			 "cannot start a thread for the cluster's link: %s; raise 'ulimit -u'",
			 strerror(failure));
}

static int start_desks(struct cluster *cluster, struct error *error)
{
	for (; cluster->desks_running < DESK_COUNT; cluster->desks_running++) {
		struct desk *desk = &cluster->desks[cluster->desks_running];
		int failure = pthread_create(&desk->thread, NULL, run_desk, desk);

		if (failure)
			return refuse_thread(failure, error);
	}
	return 0;
}

static bool wait_a_little(const struct cluster *cluster, uint64_t pause_ns, uint64_t deadline_ns)
{
	struct timespec pause = clock_timespec(pause_ns);

	if (!cluster->is_connected || clock_now_ns() >= deadline_ns)
		return false;
	nanosleep(&pause, NULL);
	return true;
}

/* Only a refusal is a failure. */
static int check_streams(struct cluster *cluster, uint64_t deadline_ns, struct error *error)
{
	struct log_state state;
	int status;

	do
		status = streams_survey(cluster, true, &state, error);
	while (status == -EAGAIN && wait_a_little(cluster, RETRY_PAUSE_NS, deadline_ns));
	if (status != -EAGAIN)
		return status;
	cluster_note_health(cluster, error);
	return 0;
}

struct launch {
	struct cluster *cluster;
	struct error *error;
	int status;
};

static int bring_up(struct cluster *cluster, struct error *error)
{
	uint64_t deadline_ns = clock_now_ns() + START_PATIENCE_NS;
	int status = connection_open(cluster, error);

	status = status ?: check_streams(cluster, deadline_ns, error);
	status = status ?: start_desks(cluster, error);
	while (!status && !cluster->epoch && wait_a_little(cluster, START_POLL_NS, deadline_ns))
		;
	return status;
}

/* libnats's threads take this one's name and capabilities. */
static void *run_launch(void *argument)
{
	struct launch *launch = argument;
	const struct cluster_host *host = &launch->cluster->host;

	pthread_setname_np(pthread_self(), "yodel-nats");
	launch->status = host->confine ? host->confine(launch->error) : 0;
	launch->status = launch->status ?: bring_up(launch->cluster, launch->error);
	return NULL;
}

int cluster_start(struct cluster *cluster, const struct cluster_host *host, struct error *error)
{
	struct launch launch = { cluster, error, 0 };
	pthread_t thread;
	int failure;

	cluster->host = *host;
	cluster->hub = host->hub;
	failure = pthread_create(&thread, NULL, run_launch, &launch);
	if (failure)
		return refuse_thread(failure, error);
	pthread_join(thread, NULL);
	return launch.status;
}

void cluster_stop(struct cluster *cluster)
{
	if (!cluster || !cluster->hub)
		return;
	cluster->is_stopping = true;
	ring(&cluster->uplink, (1U << DESK_COUNT) - 1);
	while (cluster->desks_running)
		pthread_join(cluster->desks[--cluster->desks_running].thread, NULL);
	connection_close(cluster);
}

void cluster_free(struct cluster *cluster)
{
	for (unsigned i = 0; cluster && i < DESK_COUNT; i++)
		desk_destroy(&cluster->desks[i]);
	free(cluster);
}

void cluster_post(struct cluster *cluster, unsigned worker, struct letter *letter)
{
	inbox_post(&cluster->hub->shards[worker]->inbox, letter);
}

void cluster_wake_workers(struct cluster *cluster, uint64_t workers)
{
	cluster->host.wake_workers(cluster->host.context, workers);
}

void cluster_note_health(struct cluster *cluster, const struct error *trouble)
{
	struct health *health = &cluster->health;
	const char *text = trouble ? trouble->text : "";
	bool is_news;

	pthread_mutex_lock(&health->lock);
	is_news = !health->is_known || strcmp(text, health->trouble.text) != 0;
	health->is_known = true;
	error_format(&health->trouble, "%s", text);
	pthread_mutex_unlock(&health->lock);
	if (!is_news || cluster->is_stopping)
		return;
	if (trouble)
		log_warning("the cluster's link is down, so shared rooms wait: %s", text);
	else
		log_info("the cluster's link is up, on the stream %s", cluster->options->stream);
}

struct cluster_status cluster_status(struct cluster *cluster)
{
	struct cluster_status status = {
		.nodes = cluster->nodes,
		.lag_records = cluster->lag_records,
		.lag_ns = cluster->lag_ns,
		.subscriptions = cluster->subscriptions,
		.round_trip_ns = cluster->round_trip_ns,
	};

	for (unsigned i = 0; i < LINK_COUNTERS; i++)
		status.counters[i] = cluster->counters[i];
	pthread_mutex_lock(&cluster->health.lock);
	status.server = cluster->health.server;
	status.trouble = cluster->is_connected ? cluster->health.trouble : cluster->health.absence;
	pthread_mutex_unlock(&cluster->health.lock);
	if (!*status.trouble.text && !cluster->epoch)
		error_format(&status.trouble, "the stream has yet to answer");
	status.is_up = !*status.trouble.text;
	return status;
}
