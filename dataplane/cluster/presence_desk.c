/* Carries cluster/presence.h over NATS, and gives it the time. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "cluster/link.h"
#include "cluster/presence.h"
#include "cluster/subject.h"

/* Changes that come faster than this are sent together. */
#define GATHER_NS (200 * NS_PER_US)
#define GOODBYE_PATIENCE_MS 200

struct presence_desk {
	struct desk *desk;
	struct presence_outlet outlet;
	natsSubscription *to_all, *to_this_node;
	struct presence_state state;
};

static struct subject subject_for(const struct cluster *cluster, uint64_t node)
{
	struct subject subject;

	snprintf(subject.text, sizeof(subject.text), "%s." AREA_NODE ".%016" PRIx64,
		 cluster->options->stream, node);
	return subject;
}

/* If this fails, the receiver finds a hole in the numbers. */
static void send_message(struct presence_outlet *outlet, uint64_t node, struct bytes message)
{
	struct cluster *cluster = container_of(outlet, struct presence_desk, outlet)->desk->cluster;

	natsConnection_Publish(cluster->nats, subject_for(cluster, node).text, message.data,
			       (int)message.len);
}

static void post_letter(struct presence_outlet *outlet, unsigned worker, struct letter *letter)
{
	desk_post(container_of(outlet, struct presence_desk, outlet)->desk, worker, letter);
}

static void on_message(natsConnection *nats UNUSED, natsSubscription *subscription UNUSED,
		       natsMsg *message, void *closure)
{
	struct cluster *cluster = closure;

	if (!arrivals_add(&cluster->presence_arrivals, message))
		cluster_count(cluster, drop_cluster_presence, 1);
	desk_ring(&cluster->desks[DESK_PRESENCE]);
}

/* Once it is made, libnats renews it with each new connection. */
static bool subscribe(struct cluster *cluster, natsSubscription **subscription, uint64_t node)
{
	return *subscription || natsConnection_Subscribe(subscription, cluster->nats,
							 subject_for(cluster, node).text,
							 on_message, cluster) == NATS_OK;
}

/* Only those that were waiting, so that a flood cannot put off the beats. */
static void take_messages(struct presence_state *state, struct arrivals *arrivals)
{
	const struct arrival *arrival;

	for (uint64_t left = arrivals->count; left && (arrival = arrivals_first(arrivals));
	     left--) {
		presence_receive(state,
				 bytes_of(natsMsg_GetData(arrival->message),
					  (size_t)natsMsg_GetDataLength(arrival->message)),
				 clock_now_ns());
		arrivals_drop_first(arrivals);
	}
}

static void publish_figures(struct cluster *cluster, struct presence_state *state)
{
	cluster->nodes = presence_live_nodes(state);
	cluster_count(cluster, drop_cluster_presence, state->dropped);
	cluster_count(cluster, drop_cluster_presence_malformed, state->malformed);
	cluster_count(cluster, cluster_presence_repairs, state->restarts);
	state->dropped = state->malformed = state->restarts = 0;
}

/* A node hears its own greeting only once it can also hear the replies. */
static void serve(struct presence_desk *self)
{
	const struct timespec gather = clock_timespec(GATHER_NS);
	struct cluster *cluster = self->desk->cluster;
	uint64_t next_ns;

	if (subscribe(cluster, &self->to_this_node, cluster->uplink.node))
		subscribe(cluster, &self->to_all, EVERY_NODE);
	take_messages(&self->state, &cluster->presence_arrivals);
	next_ns = presence_advance(&self->state, clock_now_ns());
	publish_figures(cluster, &self->state);
	desk_wake_workers(self->desk);
	nanosleep(&gather, NULL);
	desk_wait(self->desk, next_ns);
}

void presence_run(struct desk *desk)
{
	struct cluster *cluster = desk->cluster;
	struct presence_desk self = { .desk = desk, .outlet = { send_message, post_letter } };

	presence_init(&self.state, cluster->hub, &desk->heap, &self.outlet,
		      cluster->options->wait_ns);
	while (!cluster->is_stopping)
		serve(&self);
	presence_stop(&self.state);
	desk_wake_workers(desk);
	natsConnection_FlushTimeout(cluster->nats, GOODBYE_PATIENCE_MS);
	natsSubscription_Destroy(self.to_all);
	natsSubscription_Destroy(self.to_this_node);
}
