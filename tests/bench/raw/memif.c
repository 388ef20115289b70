/* A memif client: two rings in memory that it shares with a server. It needs no DPDK.
 *
 * On both rings, we move `head` past the slots that we hand over, full or blank, and the server
 * moves `tail` past those that it hands back. Each slot keeps its buffer for good.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/bench/raw/device.h"
#include "tests/bench/raw/memif_control.h"

#define RING_COOKIE 0x3e31f20
#define RING_IS_POLLED 1
/* DPDK's default, and the most that it takes. */
#define SLOT_BITS_MIN 10
#define SLOT_BITS_MAX 14
/* Over DPDK's 2 KiB, and no power of two, or all frames would begin in a few sets of the cache. */
#define FULL_BUFFER_BYTES (2048 + 2 * CACHE_LINE)
#define DRAIN_PAUSES 100
#define DRAIN_PAUSE_US 1000

struct slot {
	uint16_t flags, region;
	uint32_t len, offset, metadata;
};

struct shared_ring {
	uint32_t cookie;
	uint16_t flags;
	_Atomic uint16_t head;
	_Alignas(CACHE_LINE) _Atomic uint16_t tail;
	_Alignas(CACHE_LINE) struct slot slots[];
};

/* The server's core reads the shared positions, so we work from copies. */
struct ring {
	struct shared_ring *shared;
	uint8_t *buffers;
	uint16_t next; /* to fill, or to read */
	uint16_t tail; /* as last seen */
};

struct memif {
	struct queue queue;
	struct ring out, in;
	uint16_t slot_count;
	uint32_t buffer_bytes;
	uint8_t *memory;
	size_t memory_bytes;
	int socket_fd;
};

static struct memif *from_queue(struct queue *queue)
{
	return container_of(queue, struct memif, queue);
}

static size_t slot_at(const struct memif *self, const struct ring *ring, unsigned ahead)
{
	return (ring->next + ahead) & (self->slot_count - 1u);
}

/* Pairs with the server's release of `tail`. */
static void look_at_tail(struct ring *ring)
{
	ring->tail = atomic_load_explicit(&ring->shared->tail, memory_order_acquire);
}

static unsigned queue_receive(struct queue *queue, struct bytes frames[BURST_MAX])
{
	struct memif *self = from_queue(queue);
	struct ring *ring = &self->in;
	unsigned count;

	if (ring->tail == ring->next)
		look_at_tail(ring);
	count = MIN((uint16_t)(ring->tail - ring->next), BURST_MAX);
	for (unsigned i = 0; i < count; i++) {
		size_t slot = slot_at(self, ring, i);

		frames[i] = bytes_of(ring->buffers + slot * self->buffer_bytes,
				     MIN(ring->shared->slots[slot].len, self->buffer_bytes));
	}
	return count;
}

static void queue_release(struct queue *queue, unsigned count)
{
	struct memif *self = from_queue(queue);
	struct ring *ring = &self->in;

	for (unsigned i = 0; i < count; i++)
		ring->shared->slots[slot_at(self, ring, i)].len = self->buffer_bytes;
	ring->next += count;
	atomic_store_explicit(&ring->shared->head, (uint16_t)(ring->next + self->slot_count),
			      memory_order_release);
}

static unsigned count_blanks(const struct memif *self)
{
	return (uint16_t)(self->out.tail + self->slot_count - self->out.next);
}

static unsigned queue_reserve(struct queue *queue, struct frame frames[BURST_MAX])
{
	struct memif *self = from_queue(queue);
	unsigned count;

	if (count_blanks(self) < BURST_MAX)
		look_at_tail(&self->out);
	count = MIN(count_blanks(self), BURST_MAX);
	for (unsigned i = 0; i < count; i++)
		frames[i].data =
			self->out.buffers + slot_at(self, &self->out, i) * self->buffer_bytes;
	return count;
}

static void queue_transmit(struct queue *queue, const struct frame *frames, unsigned count)
{
	struct memif *self = from_queue(queue);
	struct ring *ring = &self->out;

	for (unsigned i = 0; i < count; i++)
		ring->shared->slots[slot_at(self, ring, i)].len = (uint32_t)frames[i].len;
	ring->next += count;
	atomic_store_explicit(&ring->shared->head, ring->next, memory_order_release);
}

/* The server polls, so what is on the ring needs no prodding. */
static unsigned queue_flush(struct queue *queue UNUSED)
{
	return 0;
}

/* Hanging up would take back the frames that the server has yet to read, such as goodbyes. */
static void drain(struct ring *ring)
{
	for (unsigned i = 0; i < DRAIN_PAUSES && ring->tail != ring->next; i++) {
		usleep(DRAIN_PAUSE_US);
		look_at_tail(ring);
	}
}

static void queue_close(struct queue *queue)
{
	struct memif *self = from_queue(queue);

	if (self->socket_fd >= 0) {
		drain(&self->out);
		close(self->socket_fd);
	}
	if (self->memory != MAP_FAILED)
		munmap(self->memory, self->memory_bytes);
	free(self);
}

static const struct queue_ops memif_ops = {
	.receive = queue_receive,
	.release = queue_release,
	.reserve = queue_reserve,
	.transmit = queue_transmit,
	.flush = queue_flush,
	.close = queue_close,
};

/* Room for all that can be in flight and for the burst on loan, or the server would drop replies.
 * No more than that, since every slot passes through the cache. */
static uint8_t choose_slot_bits(const struct plan *plan)
{
	uint64_t needed = plan->connections * plan->window + BURST_MAX;
	uint8_t bits = SLOT_BITS_MIN;

	while (bits < SLOT_BITS_MAX && UINT64_C(1) << bits < needed)
		bits++;
	return bits;
}

/* An echo's frames are all of one size. Packed close, they take a few pages and not thousands. */
static uint32_t choose_buffer_bytes(const struct plan *plan)
{
	if (plan->workload != WORKLOAD_ECHO)
		return FULL_BUFFER_BYTES;
	return (uint32_t)MIN(roundup(IPV6_HEADERS_BYTES + plan->size_bytes, CACHE_LINE),
			     FULL_BUFFER_BYTES);
}

static void lay_out_ring(struct memif *self, struct ring *ring, uint32_t offset)
{
	ring->shared = (void *)(self->memory + offset);
	ring->shared->cookie = RING_COOKIE;
	ring->shared->flags = RING_IS_POLLED;
	ring->buffers = (uint8_t *)&ring->shared->slots[self->slot_count];
	for (size_t i = 0; i < self->slot_count; i++)
		ring->shared->slots[i] = (struct slot){
			.len = self->buffer_bytes,
			.offset = (uint32_t)(ring->buffers + i * self->buffer_bytes - self->memory),
		};
}

static int share_memory(struct memif *self, const struct plan *plan, int fd, struct error *error)
{
	struct memif_offer offer = { .memory_fd = fd, .slot_bits = choose_slot_bits(plan) };

	self->slot_count = (uint16_t)(1 << offer.slot_bits);
	self->buffer_bytes = choose_buffer_bytes(plan);
	offer.from_server_at = sizeof(struct shared_ring) +
			       self->slot_count * (sizeof(struct slot) + self->buffer_bytes);
	/* DPDK takes any buffer to be full-sized, so a reply that is too long needs somewhere to
	 * go. */
	offer.memory_bytes = self->memory_bytes =
		2 * (size_t)offer.from_server_at + FULL_BUFFER_BYTES;
	if (ftruncate(fd, (off_t)self->memory_bytes) == 0)
		self->memory = mmap(NULL, self->memory_bytes, PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_POPULATE, fd, 0);
	if (self->memory == MAP_FAILED)
		return error_set(error, -errno, "no memory for memif: %s", strerror(errno));
	lay_out_ring(self, &self->out, offer.to_server_at);
	lay_out_ring(self, &self->in, offer.from_server_at);
	self->socket_fd = memif_connect(plan->memif_socket, &offer, plan->timeout_ns, error);
	if (self->socket_fd < 0)
		return self->socket_fd;
	/* Offers the blanks. Only now, since a server zeroes the positions as it connects. */
	queue_release(&self->queue, 0);
	return 0;
}

/* The link has only two ends, and DPDK takes any frame on it, so the MACs need only be unicast.
 * The IP addresses are from the ranges for benchmarks (RFC 2544, RFC 5180). */
static void choose_addresses(struct device *device)
{
	memcpy(device->mac, "\2\0\0\0\0\2", ETH_ALEN);
	memcpy(device->next_hop, "\2\0\0\0\0\1", ETH_ALEN);
	ip_parse(ip_is_v4(&device->server.ip) ? "198.18.0.2" : "2001:2::2", &device->local);
}

int device_open_memif(struct device *device, const struct plan *plan, struct error *error)
{
	struct memif *self = malloc(sizeof(*self));
	int fd, failure;

	if (!self)
		return error_set(error, -ENOMEM, "out of memory");
	*self = (struct memif){ .queue = { .ops = &memif_ops, .xsk_fd = -1 },
				.memory = MAP_FAILED,
				.socket_fd = -1 };
	device->queues[device->queue_count++] = &self->queue;
	device->kind = "memif";
	device->mtu = ETH_DATA_LEN;
	choose_addresses(device);
	fd = memfd_create("yodel-bench", MFD_CLOEXEC);
	if (fd < 0)
		return error_set(error, -errno, "memfd_create: %s", strerror(errno));
	failure = share_memory(self, plan, fd, error);
	close(fd);
	return failure;
}
