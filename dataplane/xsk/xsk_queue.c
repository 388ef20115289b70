#include "xsk/xsk_queue.h"

#include <errno.h>
#include <linux/bpf.h>
#include <net/ethernet.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <xdp/xsk.h>

#include "packet/headers.h"

/* Receiving has the first RX_FRAMES of the UMEM and sending has the rest, so neither can starve
 * the other. Each ring holds all the frames of its side, so a frame always finds a slot. */
#define RX_FRAMES 4096
#define TX_FRAMES 2048
#define SMALL_FRAME_BYTES 2048
#define LARGE_FRAME_BYTES 4096
#define SMALL_FRAME_MTU \
	(SMALL_FRAME_BYTES - XDP_PACKET_HEADROOM - ETH_HLEN - sizeof(struct vlan_tag))

struct xsk_queue {
	struct queue queue;
	struct xsk_ring_cons rx, completion;
	struct xsk_ring_prod tx, fill;
	uint32_t lent_from; /* where in `rx` the last burst began */
	bool busy_polls;

	uint8_t *area;
	size_t frame_bytes;
	struct xsk_umem *umem;
	struct xsk_socket *socket;

	unsigned blank_count;
	uint64_t blanks[TX_FRAMES]; /* a stack, so that the frames in use stay in the cache */
};

static struct xsk_queue *from_queue(struct queue *queue)
{
	return container_of(queue, struct xsk_queue, queue);
}

static unsigned queue_receive(struct queue *queue, struct bytes frames[BURST_MAX])
{
	struct xsk_queue *self = from_queue(queue);
	unsigned count = xsk_ring_cons__peek(&self->rx, BURST_MAX, &self->lent_from);

	if (!count && (self->busy_polls || xsk_ring_prod__needs_wakeup(&self->fill)))
		recv(queue->xsk_fd, NULL, 0, MSG_DONTWAIT);
	for (unsigned i = 0; i < count; i++) {
		const struct xdp_desc *frame =
			xsk_ring_cons__rx_desc(&self->rx, self->lent_from + i);

		frames[i] = bytes_of(self->area + frame->addr, frame->len);
	}
	return count;
}

static unsigned queue_backlog(struct queue *queue)
{
	const struct xsk_ring_cons *rx = &from_queue(queue)->rx;

	return __atomic_load_n(rx->producer, __ATOMIC_RELAXED) - rx->cached_cons;
}

static void queue_release(struct queue *queue, unsigned count)
{
	struct xsk_queue *self = from_queue(queue);
	uint32_t slot = 0;

	xsk_ring_prod__reserve(&self->fill, count, &slot);
	for (unsigned i = 0; i < count; i++)
		*xsk_ring_prod__fill_addr(&self->fill, slot + i) =
			xsk_ring_cons__rx_desc(&self->rx, self->lent_from + i)->addr;
	xsk_ring_cons__release(&self->rx, count);
	xsk_ring_prod__submit(&self->fill, count);
}

static void reclaim(struct xsk_queue *self)
{
	uint32_t slot = 0;
	unsigned count = xsk_ring_cons__peek(&self->completion, TX_FRAMES, &slot);

	for (unsigned i = 0; i < count; i++)
		self->blanks[self->blank_count++] =
			*xsk_ring_cons__comp_addr(&self->completion, slot + i);
	if (count)
		xsk_ring_cons__release(&self->completion, count);
}

static unsigned count_waiting(struct xsk_queue *self)
{
	return TX_FRAMES - xsk_prod_nb_free(&self->tx, TX_FRAMES);
}

static unsigned queue_flush(struct queue *queue)
{
	struct xsk_queue *self = from_queue(queue);
	unsigned waiting = count_waiting(self);
	unsigned before = waiting + 1;

	/* In copy mode a kick sends only some 32 frames, so go on for as long as it helps. */
	while (waiting && waiting < before && xsk_ring_prod__needs_wakeup(&self->tx)) {
		send(queue->xsk_fd, NULL, 0, MSG_DONTWAIT);
		before = waiting;
		waiting = count_waiting(self);
	}
	return waiting;
}

static unsigned queue_reserve(struct queue *queue, struct frame frames[BURST_MAX])
{
	struct xsk_queue *self = from_queue(queue);
	unsigned count;

	reclaim(self);
	if (!self->blank_count) {
		queue_flush(queue);
		reclaim(self);
	}
	count = MIN(self->blank_count, BURST_MAX);
	for (unsigned i = 0; i < count; i++)
		frames[i].data = self->area + self->blanks[--self->blank_count];
	return count;
}

static void queue_transmit(struct queue *queue, const struct frame *frames, unsigned count)
{
	struct xsk_queue *self = from_queue(queue);
	uint32_t slot = 0;

	xsk_ring_prod__reserve(&self->tx, count, &slot);
	for (unsigned i = 0; i < count; i++)
		*xsk_ring_prod__tx_desc(&self->tx, slot + i) = (struct xdp_desc){
			.addr = (uint64_t)(frames[i].data - self->area),
			.len = (uint32_t)frames[i].len,
		};
	xsk_ring_prod__submit(&self->tx, count);
}

static size_t area_bytes(const struct xsk_queue *self)
{
	return (RX_FRAMES + TX_FRAMES) * self->frame_bytes;
}

static void queue_close(struct queue *queue)
{
	struct xsk_queue *self = from_queue(queue);

	xsk_socket__delete(self->socket);
	xsk_umem__delete(self->umem);
	if (self->area != MAP_FAILED)
		munmap(self->area, area_bytes(self));
	free(self);
}

static const struct queue_ops xsk_queue_ops = {
	.receive = queue_receive,
	.release = queue_release,
	.backlog = queue_backlog,
	.reserve = queue_reserve,
	.transmit = queue_transmit,
	.flush = queue_flush,
	.close = queue_close,
};

static void share_out_frames(struct xsk_queue *self)
{
	uint32_t slot = 0;

	xsk_ring_prod__reserve(&self->fill, RX_FRAMES, &slot);
	for (unsigned i = 0; i < RX_FRAMES; i++)
		*xsk_ring_prod__fill_addr(&self->fill, slot + i) = i * self->frame_bytes;
	xsk_ring_prod__submit(&self->fill, RX_FRAMES);
	for (unsigned i = 0; i < TX_FRAMES; i++)
		self->blanks[self->blank_count++] = (RX_FRAMES + i) * self->frame_bytes;
}

static int make_umem(struct xsk_queue *self)
{
	/* The kernel hands over a frame before it admits to having taken it from the fill ring, so
	 * that ring needs slack to be sure of room. */
	const struct xsk_umem_config config = {
		.fill_size = 2 * RX_FRAMES,
		.comp_size = TX_FRAMES,
		.frame_size = (uint32_t)self->frame_bytes,
	};

	self->area = mmap(NULL, area_bytes(self), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (self->area == MAP_FAILED)
		return -errno;
	madvise(self->area, area_bytes(self), MADV_HUGEPAGE);
	return xsk_umem__create(&self->umem, self->area, area_bytes(self), &self->fill,
				&self->completion, &config);
}

static int bind_socket(struct xsk_queue *self, const struct xsk_interface *interface,
		       unsigned index)
{
	/* With neither XDP_COPY nor XDP_ZEROCOPY, the kernel picks the best that the driver has. */
	const struct xsk_socket_config config = {
		.rx_size = RX_FRAMES,
		.tx_size = TX_FRAMES,
		.libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD,
		.bind_flags = XDP_USE_NEED_WAKEUP | (interface->must_copy ? XDP_COPY : 0),
	};
	unsigned attempts = 0;
	int result;

	/* First, since a zero-copy driver takes even the kernel's traffic into these frames. */
	share_out_frames(self);
	do {
		result = xsk_socket__create(&self->socket, interface->name, index, self->umem,
					    &self->rx, &self->tx, &config);
	} while (xsk_wait_to_rebind(result, &attempts));
	return result;
}

/* With zero-copy the frames are the NIC's only buffers, for the kernel's traffic too. They must
 * outlast a rise of the MTU, and igc and ixgbe's 82599 use only whole KiB of what follows the
 * headroom: 1,024 bytes of a small frame. */
static size_t choose_frame_bytes(const struct xsk_interface *interface)
{
	return interface->must_copy && interface->mtu <= SMALL_FRAME_MTU ? SMALL_FRAME_BYTES
									 : LARGE_FRAME_BYTES;
}

unsigned xsk_queue_mtu_max(const struct xsk_interface *interface)
{
	return choose_frame_bytes(interface) == SMALL_FRAME_BYTES ? SMALL_FRAME_MTU : QUEUE_MTU_MAX;
}

size_t xsk_queue_locked_bytes(const struct xsk_interface *interface)
{
	return (RX_FRAMES + TX_FRAMES) * choose_frame_bytes(interface);
}

int xsk_queue_open(const struct xsk_interface *interface, unsigned index, struct queue **queue,
		   struct error *error)
{
	struct xsk_queue *self = calloc(1, sizeof(*self));
	int result;

	if (!self)
		return xsk_explain(interface->name, index, -ENOMEM, error);
	self->frame_bytes = choose_frame_bytes(interface);
	result = make_umem(self);
	if (!result)
		result = bind_socket(self, interface, index);
	if (result) {
		queue_close(&self->queue);
		return xsk_explain(interface->name, index, result, error);
	}
	self->queue =
		(struct queue){ .ops = &xsk_queue_ops, .xsk_fd = xsk_socket__fd(self->socket) };
	*queue = &self->queue;
	return 0;
}

void xsk_queue_busy_poll(struct queue *queue)
{
	from_queue(queue)->busy_polls = xsk_start_busy_polling(queue->xsk_fd, BURST_MAX);
}
