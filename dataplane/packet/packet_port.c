#include "packet/packet_port.h"

#include <stdlib.h>

#include "packet/hop_cache.h"
#include "packet/neighbour.h"
#include "packet/udp.h"

/* A device that takes nothing for this long has lost its link or its peer. Its frames wait on, but
 * no longer keep the worker awake. */
#define STALL_NS (10 * NS_PER_MS)

/* How many frames ahead to ask for: enough to hide a miss on a line that another core wrote. */
#define PREFETCH_AHEAD 4

struct packet_port {
	struct port port;
	const struct station *station;
	struct shard *shard;

	/* All NULL without routes. With them, `station` is the network's. */
	struct network_feed *feed;
	const struct network *network;
	struct hop_cache *hops;

	/* Everything leaves by the first queue, which keeps a flow in order and needs one kick. */
	struct frame out[BURST_MAX];
	unsigned transmitted, filled, reserved; /* rising positions in `out` */
	bool has_news; /* frames were transmitted since the last flush */
	unsigned waiting; /* frames that the device had not taken at the last flush */
	uint64_t progress_ns;

	unsigned queue_count;
	struct queue *queues[PORT_QUEUES_MAX];
	int fds[PORT_QUEUES_MAX];
};

static const enum counter drop_counters[] = {
	[FRAME_MALFORMED] = COUNTER_drop_frame_malformed,
	[FRAME_UNSUPPORTED] = COUNTER_drop_frame_unsupported,
	[FRAME_NOT_OURS] = COUNTER_drop_frame_not_ours,
	[FRAME_MARTIAN] = COUNTER_drop_frame_martian,
	[FRAME_BAD_CHECKSUM] = COUNTER_drop_frame_checksum,
};

static const struct frame_notes no_notes;

static struct packet_port *from_port(struct port *port)
{
	return container_of(port, struct packet_port, port);
}

static inline void follow_network(struct packet_port *self)
{
	if (!self->feed || network_is_latest(self->feed, self->network))
		return;
	self->network = network_hold(self->feed, self->shard->index);
	self->station = self->network->station;
}

static void transmit_filled(struct packet_port *self)
{
	struct queue *queue = self->queues[0];
	unsigned count = self->filled - self->transmitted;

	if (!count)
		return;
	if (!queue->sums_udp)
		udp_finish(&self->out[self->transmitted], count);
	queue->ops->transmit(queue, &self->out[self->transmitted], count);
	self->transmitted = self->filled;
	self->has_news = true;
	shard_count(self->shard, bypass_frames_out, count);
}

/* The caller must fill it in. NULL if the device is full. */
static inline struct frame *next_frame(struct packet_port *self)
{
	if (self->filled == self->reserved) {
		transmit_filled(self);
		self->transmitted = self->filled = 0;
		self->reserved = self->queues[0]->ops->reserve(self->queues[0], self->out);
		if (!self->reserved)
			return NULL;
	}
	return &self->out[self->filled++];
}

static bool answer_neighbour(struct packet_port *self, struct bytes request)
{
	uint8_t reply[NEIGHBOUR_REPLY_MAX];
	size_t len = neighbour_answer(self->station, request, reply);
	struct frame *frame;

	if (!len)
		return false;
	frame = next_frame(self);
	if (!frame) {
		shard_count(self->shard, drop_device_full, 1);
		return true;
	}
	memcpy(frame->data, reply, len);
	*frame = (struct frame){ .data = frame->data, .len = len };
	shard_count(self->shard, bypass_neighbour_replies, 1);
	return true;
}

static void serve_datagram(struct packet_port *self, const struct queue *queue,
			   const struct datagram *datagram)
{
	struct shard *shard = self->shard;

	if (!shard_screens(shard) || (queue->xsk_fd >= 0 && shard->screen.policy.is_in_xdp) ||
	    screen_admits_bypassed(shard, &datagram->flow.remote.ip))
		datagram_received(shard, datagram);
}

static void give_to_kernel(struct packet_port *self, struct queue *queue, unsigned index,
			   struct bytes frame)
{
	if (shard_screens(self->shard) && !screen_admits_frame(self->shard, frame))
		return;
	if (queue->exception->divert(queue, index))
		shard_count(self->shard, exception_frames_in, 1);
	else
		shard_count(self->shard, drop_exception_full, 1);
}

static void receive_frame(struct packet_port *self, struct queue *queue, unsigned index,
			  struct bytes frame)
{
	struct datagram datagram;
	enum frame_verdict verdict = udp_parse(
		self->station, frame, queue->notes ? &queue->notes[index] : &no_notes, &datagram);

	if (verdict == FRAME_DATAGRAM)
		serve_datagram(self, queue, &datagram);
	else if (queue->exception && (verdict == FRAME_UNSUPPORTED || verdict == FRAME_NOT_OURS))
		give_to_kernel(self, queue, index, frame);
	else if (self->station->device.link != LINK_DEVICE || !answer_neighbour(self, frame))
		counter_add(&self->shard->counters, drop_counters[verdict], 1);
}

static bool receive_burst(struct packet_port *self, struct queue *queue)
{
	struct bytes frames[BURST_MAX];
	unsigned count = queue->ops->receive(queue, frames);

	/* Only now, since these may have been steered here for an address that is brand new. */
	follow_network(self);
	if (!count)
		return false;
	for (unsigned i = 0; i < count; i++) {
		const uint8_t *ahead = frames[MIN(i + PREFETCH_AHEAD, count - 1)].data;

		__builtin_prefetch(ahead);
		__builtin_prefetch(ahead + CACHE_LINE);
		receive_frame(self, queue, i, frames[i]);
	}
	queue->ops->release(queue, count);
	shard_count(self->shard, bypass_frames_in, count);
	return true;
}

/* A device with an exception path gives a worker only one queue. */
static bool relay_from_kernel(struct packet_port *self)
{
	struct queue *queue = self->queues[0];
	unsigned count = queue->exception ? queue->exception->relay(queue, self->shard->now_ns) : 0;

	if (!count)
		return false;
	self->has_news = true;
	shard_count(self->shard, exception_frames_out, count);
	return true;
}

static bool port_rest(struct port *port)
{
	struct queue *queue = from_port(port)->queues[0];

	return !queue->exception || queue->exception->rest(queue);
}

static bool port_poll(struct port *port)
{
	struct packet_port *self = from_port(port);
	bool any = false;

	for (unsigned i = 0; i < self->queue_count; i++)
		any |= receive_burst(self, self->queues[i]);
	return relay_from_kernel(self) || any;
}

/* What send() returns for a datagram that the device cannot carry. */
static bool detour_or_drop(struct packet_port *self, enum counter drop)
{
	bool has_socket_path = self->station->device.link == LINK_INTERFACE;

	counter_add(&self->shard->counters, has_socket_path ? COUNTER_bypass_detours : drop, 1);
	return !has_socket_path;
}

/* Valid until the next call, and for as long as `spare` is. */
static inline const struct hop *find_hop(struct packet_port *self, const struct flow *flow,
					 struct hop *spare)
{
	if (self->network)
		return hop_cache_find(self->hops, self->network, flow);
	memcpy(spare->mac, flow->hop.mac, ETH_ALEN);
	spare->vlan = 0;
	spare->mtu = (uint16_t)self->station->device.mtu;
	return spare;
}

static bool port_send(struct port *port, const struct flow *flow, struct bytes head,
		      struct bytes body)
{
	struct packet_port *self = from_port(port);
	struct frame *frame;
	const struct hop *hop;
	struct hop spare;

	if (flow->hop.link != self->station->device.link)
		return false;
	hop = find_hop(self, flow, &spare);
	if (!hop->mtu) {
		shard_count(self->shard, bypass_unrouted, 1);
		return false;
	}
	if (!udp_fits(hop, flow, head.len + body.len))
		return detour_or_drop(self, COUNTER_drop_device_too_large);
	frame = next_frame(self);
	if (!frame)
		return detour_or_drop(self, COUNTER_drop_device_full);
	udp_build(self->station, hop, flow, head, body, frame);
	return true;
}

static bool port_flush(struct port *port)
{
	struct packet_port *self = from_port(port);
	unsigned waiting;

	transmit_filled(self);
	if (!self->has_news && !self->waiting)
		return false;
	waiting = self->queues[0]->ops->flush(self->queues[0]);
	if (self->has_news || waiting != self->waiting)
		self->progress_ns = self->shard->now_ns;
	self->has_news = false;
	self->waiting = waiting;
	return waiting && self->shard->now_ns - self->progress_ns < STALL_NS;
}

static void port_enter(struct port *port, struct shard *shard)
{
	struct packet_port *self = from_port(port);

	self->shard = shard;
	follow_network(self);
	for (unsigned i = 0; i < self->queue_count; i++)
		if (self->queues[i]->ops->enter)
			self->queues[i]->ops->enter(self->queues[i]);
}

static void port_leave(struct port *port)
{
	struct packet_port *self = from_port(port);

	port_flush(port);
	shard_count(self->shard, drop_device_unsent, self->waiting);
	for (unsigned i = 0; i < self->queue_count; i++)
		if (self->queues[i]->ops->leave)
			self->queues[i]->ops->leave(self->queues[i]);
}

static struct ring_depths port_depths(struct port *port)
{
	const struct packet_port *self = container_of(port, struct packet_port, port);
	struct ring_depths depths = { .transmit = self->waiting };

	for (unsigned i = 0; i < self->queue_count; i++)
		if (self->queues[i]->ops->backlog)
			depths.receive += self->queues[i]->ops->backlog(self->queues[i]);
	return depths;
}

static const struct port_ops packet_port_ops = {
	.enter = port_enter,
	.leave = port_leave,
	.poll = port_poll,
	.send = port_send,
	.flush = port_flush,
	.depths = port_depths,
	.rest = port_rest,
};

struct port *packet_port_new(const struct station *station, struct queue *const *queues,
			     unsigned queue_count)
{
	struct packet_port *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->port = (struct port){ .ops = &packet_port_ops, .fds = self->fds };
	self->station = station;
	self->queue_count = queue_count;
	for (unsigned i = 0; i < queue_count; i++) {
		self->queues[i] = queues[i];
		if (queues[i]->xsk_fd >= 0)
			self->fds[self->port.fd_count++] = queues[i]->xsk_fd;
		else if (queues[i]->exception)
			self->fds[self->port.fd_count++] = queues[i]->exception_fd;
		self->port.is_polled |= queues[i]->is_polled;
	}
	return &self->port;
}

struct port *packet_port_new_routed(struct network_feed *feed, struct queue *const *queues,
				    unsigned queue_count)
{
	struct hop_cache *hops = aligned_alloc(_Alignof(struct hop_cache), sizeof(*hops));
	struct port *port = hops ? packet_port_new(NULL, queues, queue_count) : NULL;

	if (!port) {
		free(hops);
		return NULL;
	}
	from_port(port)->feed = feed;
	from_port(port)->hops = memset(hops, 0, sizeof(*hops));
	return port;
}

void packet_port_set_station(struct port *port, const struct station *station)
{
	from_port(port)->station = station;
}

void packet_port_free(struct port *port)
{
	if (!port)
		return;
	free(from_port(port)->hops);
	free(from_port(port));
}
