#include "tests/bench/raw/raw.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "packet/checksum.h"
#include "packet/udp.h"
#include "tests/bench/raw/device.h"
#include "xsk/xsk_socket.h"

struct raw {
	struct device device;
	struct raw_tally tally;
	bool is_v4;
	size_t headers_bytes;
	uint64_t pseudo_sum; /* of the pseudo-header but for its length, the same either way */

	/* A frame from port 0 with a payload of `model_len`, whose headers each frame copies. */
	size_t model_len;
	uint8_t model[ETH_HLEN + QUEUE_MTU_MAX];

	struct frame out[BURST_MAX];
	unsigned transmitted, filled, reserved; /* rising positions in `out` */
	bool needs_prod;

	unsigned reading; /* the queue that was last asked for frames */
	unsigned lent;
};

size_t raw_payload_max(const struct raw *raw)
{
	return raw->device.mtu + ETH_HLEN - raw->headers_bytes;
}

static struct udp_header *udp_of(const struct raw *raw, uint8_t *frame)
{
	return (struct udp_header *)(frame + raw->headers_bytes) - 1;
}

static void build_model(struct raw *raw, size_t len)
{
	static const uint8_t zeros[QUEUE_MTU_MAX];
	static const struct listener port_zero;
	const struct flow flow = { .listener = &port_zero,
				   .local = raw->device.local,
				   .remote = raw->device.server };
	struct station station = { 0 };
	struct hop hop = { 0 };

	memcpy(station.device.mac, raw->device.mac, ETH_ALEN);
	memcpy(hop.mac, raw->device.next_hop, ETH_ALEN);
	udp_build(&station, &hop, &flow, bytes_of(NULL, 0), bytes_of(zeros, len),
		  &(struct frame){ .data = raw->model });
	raw->model_len = len;
}

static void transmit_filled(struct raw *raw)
{
	struct queue *queue = raw->device.queues[0];
	unsigned count = raw->filled - raw->transmitted;

	if (!count)
		return;
	udp_finish(&raw->out[raw->transmitted], count);
	queue->ops->transmit(queue, &raw->out[raw->transmitted], count);
	raw->transmitted = raw->filled;
	raw->tally.sent += count;
	raw->needs_prod = true;
}

void raw_flush(struct raw *raw)
{
	struct queue *queue = raw->device.queues[0];

	transmit_filled(raw);
	if (raw->needs_prod)
		raw->needs_prod = queue->ops->flush(queue);
}

static void prefetch_blank(const struct frame *frame)
{
	__builtin_prefetch(frame->data, 1);
	__builtin_prefetch(frame->data + CACHE_LINE, 1);
}

static bool reserve_frames(struct raw *raw)
{
	struct queue *queue = raw->device.queues[0];

	raw_flush(raw);
	raw->transmitted = raw->filled = 0;
	raw->reserved = queue->ops->reserve(queue, raw->out);
	for (unsigned i = 0; i < raw->reserved; i++)
		prefetch_blank(&raw->out[i]);
	return raw->reserved;
}

unsigned raw_send(struct raw *raw, uint32_t flow, size_t len, uint64_t count, uint8_t **payloads)
{
	size_t headers_bytes = raw->headers_bytes;
	struct frame *frames;

	if (raw->filled == raw->reserved && !reserve_frames(raw))
		return 0;
	if (len != raw->model_len)
		build_model(raw, len);
	count = MIN(count, raw->reserved - raw->filled);
	frames = &raw->out[raw->filled];
	raw->filled += count;
	for (unsigned i = 0; i < count; i++) {
		/* A fixed size is a few moves. The payload overwrites any excess. */
		memcpy(frames[i].data, raw->model, IPV6_HEADERS_BYTES);
		udp_of(raw, frames[i].data)->source = htons((uint16_t)(FIRST_FLOW_PORT + flow));
		frames[i].len = headers_bytes + len;
		frames[i].udp_at = (uint8_t)(headers_bytes - sizeof(struct udp_header));
		payloads[i] = frames[i].data + headers_bytes;
	}
	return (unsigned)count;
}

static bool is_ipv4_reply(const struct device *device, const struct ethernet_header *ethernet,
			  uint16_t udp_len)
{
	const struct ipv4_header *ip = (const void *)(ethernet + 1);

	return ethernet->type == htons(ETHERTYPE_IP) && ip->protocol == IPPROTO_UDP &&
	       ntohs(ip->total_len) == sizeof(*ip) + udp_len &&
	       !memcmp(ip->source, device->server.ip.bytes + IP_V4_OFFSET, sizeof(ip->source)) &&
	       !memcmp(ip->destination, device->local.bytes + IP_V4_OFFSET, sizeof(ip->source));
}

static bool is_ipv6_reply(const struct device *device, const struct ethernet_header *ethernet,
			  uint16_t udp_len)
{
	const struct ipv6_header *ip = (const void *)(ethernet + 1);

	return ethernet->type == htons(ETHERTYPE_IPV6) && ip->protocol == IPPROTO_UDP &&
	       ntohs(ip->payload_len) == udp_len && ip_equal(&ip->source, &device->server.ip) &&
	       ip_equal(&ip->destination, &device->local);
}

static uint32_t flow_of(const struct udp_header *udp)
{
	return (uint32_t)ntohs(udp->destination) - FIRST_FLOW_PORT;
}

static bool is_reply(const struct raw *raw, struct bytes frame, const struct udp_header *udp)
{
	const struct device *device = &raw->device;
	const struct ethernet_header *ethernet = (const void *)frame.data;
	uint16_t len = ntohs(udp->len);

	return len >= sizeof(*udp) && len - sizeof(*udp) <= frame.len - raw->headers_bytes &&
	       flow_of(udp) < device->flow_count && ntohs(udp->source) == device->server.port &&
	       (raw->is_v4 ? is_ipv4_reply(device, ethernet, len)
			   : is_ipv6_reply(device, ethernet, len));
}

static bool has_good_checksums(const struct raw *raw, const struct udp_header *udp)
{
	const struct ipv4_header *ip = (const struct ipv4_header *)udp - 1;
	uint64_t sum = checksum_add(raw->pseudo_sum, udp->len);

	if (raw->is_v4 && checksum_finish(checksum_add_bytes(0, bytes_of(ip, sizeof(*ip)))))
		return false;
	if (!udp->checksum)
		return raw->is_v4;
	/* Over veth, a socket leaves all but the pseudo-header to hardware that is not there. */
	return !checksum_finish(checksum_add_bytes(sum, bytes_of(udp, ntohs(udp->len)))) ||
	       udp->checksum == checksum_fold(sum);
}

/* Adds a frame's datagram to the burst, or counts why not. */
static void parse_reply(struct raw *raw, struct bytes frame, struct raw_burst *burst)
{
	const struct udp_header *udp =
		(const void *)(frame.data + raw->headers_bytes - sizeof(*udp));

	if (frame.len < raw->headers_bytes || !is_reply(raw, frame, udp)) {
		raw->tally.ignored++;
	} else if (!has_good_checksums(raw, udp)) {
		raw->tally.damaged++;
	} else {
		burst->flows[burst->count] = flow_of(udp);
		burst->payloads[burst->count++] = bytes_of(udp + 1, ntohs(udp->len) - sizeof(*udp));
	}
}

/* The server's core had each frame last, and fetching them all at once costs little more than one.
 */
static void prefetch_frames(const struct bytes *frames, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		__builtin_prefetch(frames[i].data);
		__builtin_prefetch(frames[i].data + CACHE_LINE);
		__builtin_prefetch(frames[i].data + frames[i].len - 1);
	}
}

static void read_queue(struct raw *raw, struct queue *queue, struct raw_burst *burst)
{
	struct bytes frames[BURST_MAX];
	unsigned count = queue->ops->receive(queue, frames);

	prefetch_frames(frames, count);
	for (unsigned i = 0; i < count; i++)
		parse_reply(raw, frames[i], burst);
	raw->lent = count;
	raw->tally.received += count;
	if (count && !burst->count)
		raw_release(raw);
}

bool raw_receive(struct raw *raw, struct raw_burst *burst)
{
	burst->count = 0;
	for (unsigned left = raw->device.queue_count; left && !burst->count; left--) {
		if (++raw->reading == raw->device.queue_count)
			raw->reading = 0;
		read_queue(raw, raw->device.queues[raw->reading], burst);
	}
	return burst->count;
}

void raw_release(struct raw *raw)
{
	struct queue *queue = raw->device.queues[raw->reading];

	queue->ops->release(queue, raw->lent);
}

struct raw_tally raw_close(struct raw *raw)
{
	struct device *device = &raw->device;
	struct raw_tally tally;

	raw_flush(raw);
	tally = raw->tally;
	if (device->link_fd >= 0)
		close(device->link_fd);
	for (unsigned i = 0; i < device->queue_count; i++) {
		struct queue *queue = device->queues[i];

		tally.overflowed += queue->xsk_fd < 0 ? 0 : xsk_drops(queue->xsk_fd);
		queue->ops->close(queue);
	}
	free(raw);
	return tally;
}

int raw_open(struct raw **opened, const struct plan *plan, uint32_t flow_count, struct error *error)
{
	struct raw *raw = calloc(1, sizeof(*raw));
	struct device *device;
	int failure;

	if (!raw)
		return error_set(error, -ENOMEM, "out of memory");
	device = &raw->device;
	device->server = endpoint_from_socket(&plan->url.addresses[0].ip);
	device->flow_count = flow_count;
	device->link_fd = -1;
	failure = (plan->xdp_interface ? device_open_xdp : device_open_memif)(device, plan, error);
	if (failure) {
		raw_close(raw);
		return failure;
	}
	raw->tally.kind = device->kind;
	raw->is_v4 = ip_is_v4(&device->local);
	raw->headers_bytes = raw->is_v4 ? IPV4_HEADERS_BYTES : IPV6_HEADERS_BYTES;
	raw->pseudo_sum =
		checksum_pseudo_header(&device->server.ip, &device->local, IPPROTO_UDP, 0);
	build_model(raw, 0);
	*opened = raw;
	return 0;
}
