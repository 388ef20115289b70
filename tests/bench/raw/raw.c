#include "tests/bench/raw/raw.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "packet/checksum.h"
#include "packet/udp.h"
#include "tests/bench/raw/device.h"
#include "xsk/xsk_socket.h"

#define IPV4_HEADERS_BYTES (ETH_HLEN + sizeof(struct ipv4_header) + sizeof(struct udp_header))
#define IPV6_HEADERS_BYTES (ETH_HLEN + sizeof(struct ipv6_header) + sizeof(struct udp_header))
/* In frames. The server's core had each one last, and fetching it outlasts the work on several. */
#define PREFETCH_AHEAD 8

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
	udp_build(&station, &hop, &flow, bytes_of(NULL, 0), bytes_of(zeros, len), false,
		  &(struct frame){ .data = raw->model });
	raw->model_len = len;
}

static void transmit_filled(struct raw *raw)
{
	struct queue *queue = raw->device.queues[0];
	unsigned count = raw->filled - raw->transmitted;

	if (!count)
		return;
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
	for (unsigned i = 0; i < MIN(raw->reserved, PREFETCH_AHEAD); i++)
		prefetch_blank(&raw->out[i]);
	return raw->reserved;
}

uint8_t *raw_begin(struct raw *raw, size_t len)
{
	uint8_t *frame;

	if (raw->filled == raw->reserved && !reserve_frames(raw))
		return NULL;
	if (len != raw->model_len)
		build_model(raw, len);
	if (raw->filled + PREFETCH_AHEAD < raw->reserved)
		prefetch_blank(&raw->out[raw->filled + PREFETCH_AHEAD]);
	frame = raw->out[raw->filled].data;
	memcpy(frame, raw->model, IPV6_HEADERS_BYTES); /* a fixed size is a few moves */
	return frame + raw->headers_bytes;
}

/* The model's checksum lacks only the port and the payload. */
void raw_finish(struct raw *raw, uint32_t flow)
{
	struct frame *frame = &raw->out[raw->filled++];
	uint8_t *payload = frame->data + raw->headers_bytes;
	const struct udp_header *model = (struct udp_header *)(raw->model + raw->headers_bytes) - 1;
	struct udp_header *udp = (struct udp_header *)payload - 1;
	uint16_t port = htons((uint16_t)(FIRST_FLOW_PORT + flow));
	uint64_t sum = checksum_add_bytes((uint64_t)(uint16_t)~model->checksum + port,
					  bytes_of(payload, raw->model_len));

	udp->source = port;
	udp->checksum = checksum_finish(sum) ?: UINT16_MAX; /* zero would mean that there is none */
	frame->len = raw->headers_bytes + raw->model_len;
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

static bool parse_reply(const struct raw *raw, struct bytes frame, struct raw_arrival *arrival)
{
	const struct device *device = &raw->device;
	const struct ethernet_header *ethernet = (const void *)frame.data;
	const struct udp_header *udp;
	uint16_t udp_len;

	if (frame.len < raw->headers_bytes)
		return false;
	udp = (const struct udp_header *)(frame.data + raw->headers_bytes) - 1;
	udp_len = ntohs(udp->len);
	arrival->payload = bytes_of(udp + 1, udp_len - sizeof(*udp));
	arrival->flow = (uint32_t)ntohs(udp->destination) - FIRST_FLOW_PORT;
	if (arrival->payload.len > frame.len - raw->headers_bytes ||
	    arrival->flow >= device->flow_count || ntohs(udp->source) != device->server.port ||
	    !(raw->is_v4 ? is_ipv4_reply(device, ethernet, udp_len)
			 : is_ipv6_reply(device, ethernet, udp_len)))
		return false;
	arrival->is_intact = has_good_checksums(raw, udp);
	return true;
}

static void prefetch_frame(struct bytes frame)
{
	__builtin_prefetch(frame.data);
	__builtin_prefetch(frame.data + CACHE_LINE);
}

static unsigned parse_burst(struct raw *raw, const struct bytes *frames,
			    struct raw_arrival *arrivals)
{
	unsigned count = 0;

	for (unsigned i = 0; i < MIN(raw->lent, PREFETCH_AHEAD); i++)
		prefetch_frame(frames[i]);
	for (unsigned i = 0; i < raw->lent; i++) {
		if (i + PREFETCH_AHEAD < raw->lent)
			prefetch_frame(frames[i + PREFETCH_AHEAD]);
		count += parse_reply(raw, frames[i], &arrivals[count]);
	}
	raw->tally.received += raw->lent;
	raw->tally.ignored += raw->lent - count;
	if (raw->lent && !count)
		raw_release(raw);
	return count;
}

unsigned raw_receive(struct raw *raw, struct raw_arrival arrivals[BURST_MAX])
{
	struct bytes frames[BURST_MAX];
	unsigned count = 0;

	for (unsigned left = raw->device.queue_count; left && !count; left--) {
		struct queue *queue;

		if (++raw->reading == raw->device.queue_count)
			raw->reading = 0;
		queue = raw->device.queues[raw->reading];
		raw->lent = queue->ops->receive(queue, frames);
		count = parse_burst(raw, frames, arrivals);
	}
	return count;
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
