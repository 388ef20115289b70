/* Listeners on io_uring: one multishot request each, queued again whenever it ends. */
#include "uring/uring.h"

/* Rounded up, so that the control messages that follow the name are aligned. */
#define NAME_BYTES CMSG_ALIGN(sizeof(union socket_address))
#define DATAGRAM_BUFFER_BYTES \
	roundup(sizeof(struct io_uring_recvmsg_out) + NAME_BYTES + UDP_CONTROL_BYTES + \
			UDP_PAYLOAD_MAX, \
		CACHE_LINE)

/* How the kernel lays out each buffer. Never written, though liburing does not say const. */
static struct msghdr datagram_layout = {
	.msg_namelen = NAME_BYTES,
	.msg_controllen = UDP_CONTROL_BYTES,
};

static bool is_udp(const struct uring *uring, unsigned index)
{
	return sockets_listener(&uring->sockets, index)->kind == LISTENER_UDP;
}

static union tag tag_of(const struct uring *uring, unsigned index)
{
	return (union tag){
		.index = index,
		.operation = is_udp(uring, index) ? OPERATION_DATAGRAMS : OPERATION_ACCEPT,
	};
}

int uring_listener_open(struct uring *uring, unsigned index)
{
	struct buffers *buffers = &uring->datagram_buffers[index];
	int rc;

	if (!is_udp(uring, index) || buffers->free)
		return 0;
	rc = buffers_open(buffers, &uring->ring,
			  (uint16_t)(uring->stream_buffers.group + 1 + index), UDP_BURST,
			  DATAGRAM_BUFFER_BYTES);
	if (rc) {
		buffers_close(buffers);
		*buffers = (struct buffers){ 0 };
	}
	return rc;
}

static void watch(struct uring *uring, unsigned index)
{
	struct io_uring_sqe *entry = ring_entry(&uring->ring);
	int fd = uring->sockets.listener_fds[index];

	switch (sockets_listener(&uring->sockets, index)->kind) {
	case LISTENER_UDP:
		io_uring_prep_recvmsg_multishot(entry, fd, &datagram_layout, 0);
		buffers_offer(&uring->datagram_buffers[index], entry);
		break;
	case LISTENER_TCP:
		io_uring_prep_multishot_accept(entry, fd, NULL, NULL, ACCEPT_FLAGS);
		break;
	case LISTENER_UNIX:
		/* The workers share this socket, and it wakes the first in line. A multishot
		 * request would stay first, and take every client. */
		io_uring_prep_accept(entry, fd, NULL, NULL, ACCEPT_FLAGS);
		break;
	}
	ring_queue(&uring->ring, entry, tag_of(uring, index));
}

void uring_listeners_watch(struct uring *uring)
{
	struct sockets *sockets = &uring->sockets;

	listeners_for_each (index, sockets->wanted & ~sockets->watched)
		watch(uring, index);
	listeners_for_each (index, sockets->watched & ~sockets->wanted & ~uring->cancelled)
		ring_cancel(&uring->ring, tag_of(uring, index));
	sockets->watched |= sockets->wanted;
	uring->cancelled |= sockets->watched & ~sockets->wanted;
}

static void receive_datagram(struct udp_receiver *receiver, struct io_uring_recvmsg_out *out)
{
	uint8_t *name = io_uring_recvmsg_name(out);
	struct msghdr header = {
		.msg_name = name,
		.msg_control = name + NAME_BYTES,
		.msg_controllen = out->controllen,
	};

	udp_received(receiver, &header,
		     bytes_of(io_uring_recvmsg_payload(out, &datagram_layout), out->payloadlen));
}

static void complete_datagram(struct uring *uring, const struct completion *completion)
{
	struct buffers *buffers = &uring->datagram_buffers[completion->tag.index];
	void *buffer = buffers_lent(buffers, completion);

	if (buffer && completion->result > 0)
		receive_datagram(&uring->sockets.receivers[completion->tag.index], buffer);
	buffers_recycle(buffers, completion);
}

void uring_listener_complete(struct uring *uring, const struct completion *completion)
{
	unsigned index = completion->tag.index;

	if (completion_is_last(completion)) {
		uring->sockets.watched &= ~listener_bit(index);
		uring->cancelled &= ~listener_bit(index);
	}
	if (completion->tag.operation == OPERATION_DATAGRAMS)
		complete_datagram(uring, completion);
	else if (completion->result >= 0)
		sockets_admit(&uring->sockets, index, completion->result);
	else /* A burst can use up the descriptors. Plain calls refuse clients one at a time. */
		sockets_accept(&uring->sockets, index);
}
