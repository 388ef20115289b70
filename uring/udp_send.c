#include "uring/udp_send.h"

#include <errno.h>
#include <netinet/udp.h>

#include "core/shard.h"

/* A segment cannot be fragmented, so it must fit the smallest MTU that IPv6 allows. */
#define SEGMENT_BYTES_MAX 1232
/* The kernel's limits on one send. */
#define TRAIN_DATAGRAMS_MAX 64
#define TRAIN_BYTES_MAX 65507

static void add_control(struct msghdr *header, int level, int type, struct bytes value)
{
	struct cmsghdr *control = (void *)((uint8_t *)header->msg_control + header->msg_controllen);

	memset(control, 0, CMSG_SPACE(value.len));
	control->cmsg_len = CMSG_LEN(value.len);
	control->cmsg_level = level;
	control->cmsg_type = type;
	bytes_copy(CMSG_DATA(control), value);
	header->msg_controllen += CMSG_SPACE(value.len);
}

static void add_source(struct msghdr *header, const struct ip *local)
{
	struct in_pktinfo v4 = { 0 };
	struct in6_pktinfo v6 = { 0 };

	if (ip_is_v4(local)) {
		memcpy(&v4.ipi_spec_dst, local->bytes + IP_V4_OFFSET, sizeof(v4.ipi_spec_dst));
		add_control(header, IPPROTO_IP, IP_PKTINFO, bytes_of(&v4, sizeof(v4)));
	} else {
		memcpy(&v6.ipi6_addr, local->bytes, sizeof(v6.ipi6_addr));
		add_control(header, IPPROTO_IPV6, IPV6_PKTINFO, bytes_of(&v6, sizeof(v6)));
	}
}

static struct msghdr describe(struct udp_train *train)
{
	const struct flow *flow = &train->flow;
	uint16_t segment = (uint16_t)train->segment;
	struct msghdr header = {
		.msg_name = &train->remote,
		.msg_namelen = endpoint_to_socket(&flow->remote, &train->remote),
		.msg_iov = &train->payload,
		.msg_iovlen = 1,
		.msg_control = train->control,
	};

	if (flow->scope)
		train->remote.v6.sin6_scope_id = flow->scope;
	if (ip_is_wildcard(&flow->listener->endpoint.ip))
		add_source(&header, &flow->local);
	if (train->count > 1)
		add_control(&header, SOL_UDP, UDP_SEGMENT, bytes_of(&segment, sizeof(segment)));
	return header;
}

static enum counter drop_reason(int cause)
{
	switch (cause) {
	case EAGAIN:
	case ENOBUFS:
		return COUNTER_drop_udp_send_full;
	case EMSGSIZE:
		return COUNTER_drop_udp_too_large;
	case ENETUNREACH:
	case EHOSTUNREACH:
	case ENETDOWN:
	case EADDRNOTAVAIL:
		return COUNTER_drop_udp_no_route;
	case EPERM:
	case EACCES:
		return COUNTER_drop_udp_denied;
	default:
		return COUNTER_drop_udp_error;
	}
}

static void send_singly(struct udp_sender *sender, int fd, const struct udp_train *train)
{
	struct udp_train single = { .flow = train->flow, .count = 1 };
	struct msghdr header = describe(&single);

	for (size_t at = 0; at < train->payload.iov_len; at += train->segment) {
		single.payload.iov_base = (uint8_t *)train->payload.iov_base + at;
		single.payload.iov_len = MIN(train->segment, train->payload.iov_len - at);
		if (sendmsg(fd, &header, 0) < 0)
			counter_add(&sender->shard->counters, drop_reason(errno), 1);
	}
}

static void handle_failure(struct udp_sender *sender, int fd, const struct udp_train *train,
			   int cause)
{
	/* The ways in which a route refuses a train: no checksum offload, IPsec, a small MTU. */
	if (train->count > 1 && (cause == EIO || cause == EINVAL || cause == EMSGSIZE))
		send_singly(sender, fd, train);
	else
		counter_add(&sender->shard->counters, drop_reason(cause), train->count);
}

/* The trains are all from one listener. */
static void send_trains(struct udp_sender *sender, struct udp_train *trains, unsigned count)
{
	int fd = sender->listener_fds[trains->flow.listener->index];
	struct mmsghdr messages[UDP_TRAINS];

	for (unsigned i = 0; i < count; i++)
		messages[i].msg_hdr = describe(&trains[i]);
	/* sendmmsg() stops at a failure, and gives the cause only when that message is first. */
	for (unsigned done = 0; done < count;) {
		int sent = sendmmsg(fd, messages + done, count - done, 0);

		if (sent < 0)
			handle_failure(sender, fd, &trains[done++], errno);
		for (; sent > 0; sent--)
			shard_count(sender->shard, udp_coalesced, trains[done++].count - 1);
	}
}

void udp_flush(struct udp_sender *sender)
{
	struct udp_train *trains = sender->trains;
	unsigned first = 0;

	for (unsigned end = 1; end <= sender->train_count; end++) {
		if (end < sender->train_count &&
		    trains[end].flow.listener == trains[first].flow.listener)
			continue;
		send_trains(sender, trains + first, end - first);
		first = end;
	}
	sender->train_count = 0;
	sender->queued_bytes = 0;
}

static bool same_flow(const struct flow *a, const struct flow *b)
{
	return endpoint_equal(&a->remote, &b->remote) && a->listener == b->listener &&
	       ip_equal(&a->local, &b->local) && a->scope == b->scope;
}

static bool can_join(const struct udp_train *train, const struct flow *flow, size_t len)
{
	bool ends_short = train->payload.iov_len != train->count * train->segment;

	return len > 0 && len <= train->segment && train->segment <= SEGMENT_BYTES_MAX &&
	       !ends_short && train->count < TRAIN_DATAGRAMS_MAX &&
	       train->payload.iov_len + len <= TRAIN_BYTES_MAX && same_flow(&train->flow, flow);
}

/* The train that a datagram of `len` bytes goes at the end of, with room for it in the queue. */
static struct udp_train *train_for(struct udp_sender *sender, const struct flow *flow, size_t len)
{
	struct udp_train *train;

	if (sender->queued_bytes + len > sizeof(sender->queue))
		udp_flush(sender);
	if (sender->train_count && can_join(&sender->trains[sender->train_count - 1], flow, len))
		return &sender->trains[sender->train_count - 1];
	if (sender->train_count == UDP_TRAINS)
		udp_flush(sender);
	train = &sender->trains[sender->train_count++];
	train->flow = *flow;
	train->payload = (struct iovec){ .iov_base = sender->queue + sender->queued_bytes };
	train->segment = len;
	train->count = 0;
	return train;
}

void udp_queue(struct udp_sender *sender, const struct flow *flow, struct bytes head,
	       struct bytes body)
{
	size_t len = head.len + body.len;
	struct udp_train *train;

	if (len > sizeof(sender->queue)) {
		shard_count(sender->shard, drop_udp_too_large, 1);
		return;
	}
	train = train_for(sender, flow, len);
	bytes_copy(bytes_copy(sender->queue + sender->queued_bytes, head), body);
	sender->queued_bytes += len;
	train->payload.iov_len += len;
	train->count++;
}
