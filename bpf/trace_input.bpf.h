/* Finds how much input waits for a worker in the kernel, and since when.
 *
 * Linux 6.1 has no tracepoint where a datagram joins a socket's queue, and recent kernels have none
 * where it leaves. So UDP sockets and AF_XDP rings, which are few, are looked at before each read.
 * Streams are many, and are seen as they are read.
 */
#pragma once

#include "bpf/trace_kernel.bpf.h"

#define LISTENERS_MAX 64
#define QUEUES_MAX 64
#define SOCKETS_MAX 65536
#define FRAMES_MAX 131072
/* A stamp that seems older is a sender's, on another clock. */
#define AGE_MAX_NS (3600 * 1000000000ULL)

struct input {
	__u64 oldest_ns; /* 0 if none has a time */
	__u64 count;
};

/* They are only compared, and read with care, so one that has been freed does no harm. */
struct queues {
	struct sock *sockets[QUEUES_MAX];
	__u32 count;
};

struct frame_key {
	struct sock *socket;
	__u64 sequence;
};

const volatile __u64 tai_offset_ns;

/* The daemon's sockets. For TCP: when its empty queue last got a segment, or 0 once that is read.
 */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, SOCKETS_MAX);
	__type(key, __u64);
	__type(value, __u64);
} sockets SEC(".maps");

/* When each frame entered its AF_XDP ring. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, FRAMES_MAX);
	__type(key, struct frame_key);
	__type(value, __u64);
} frames SEC(".maps");

static __always_inline void input_add(struct input *input, __u64 arrived_ns, __u64 count)
{
	if (arrived_ns && (!input->oldest_ns || arrived_ns < input->oldest_ns))
		input->oldest_ns = arrived_ns;
	input->count += count;
}

/* The kernel stamps packets with the wall clock, which BPF can read only as TAI. */
static __always_inline __u64 arrival_of(const struct sk_buff *packet)
{
	__u64 age_ns = bpf_ktime_get_tai_ns() - tai_offset_ns - BPF_CORE_READ(packet, tstamp);
	__u64 now_ns = bpf_ktime_get_ns();

	return age_ns < AGE_MAX_NS && age_ns < now_ns ? now_ns - age_ns : 0;
}

static __always_inline void look_at_list(const struct sk_buff_head *list, struct input *input)
{
	__u32 count = BPF_CORE_READ(list, qlen);
	const struct sk_buff *first = BPF_CORE_READ(list, next);

	if (count && (const void *)first != list)
		input_add(input, arrival_of(first), count);
}

static __always_inline void look_at_ring(struct sock *socket, struct input *input)
{
	const struct xsk_queue *queue = BPF_CORE_READ((struct xdp_sock *)socket, rx);
	__u32 first = BPF_CORE_READ(queue, ring, consumer);
	__u32 count = BPF_CORE_READ(queue, cached_prod) - first;
	const __u64 *arrived_ns;

	if (!count)
		return;
	arrived_ns = bpf_map_lookup_elem(&frames, &(struct frame_key){ socket, first });
	input_add(input, arrived_ns ? *arrived_ns : 0, count);
}

static __always_inline bool is_xdp(const struct sock *socket)
{
	return bpf_core_type_exists(struct xdp_sock) &&
	       BPF_CORE_READ(socket, __sk_common.skc_family) == FAMILY_XDP;
}

static __always_inline bool is_udp(const struct sock *socket)
{
	return BPF_CORE_READ(socket, sk_protocol) == IPPROTO_UDP;
}

struct look {
	const struct queues *queues;
	struct input found;
};

static long look_at_queue(__u32 index, struct look *look)
{
	struct sock *socket = look->queues->sockets[index % QUEUES_MAX];

	if (is_udp(socket)) {
		look_at_list(&((struct udp_sock *)socket)->reader_queue, &look->found);
		look_at_list(&socket->sk_receive_queue, &look->found);
	} else if (is_xdp(socket)) {
		look_at_ring(socket, &look->found);
	}
	return 0;
}

/* Several looks may see the same packets, so the deepest counts. */
static __always_inline void look_at_queues(const struct queues *queues, struct input *input)
{
	struct look look = { .queues = queues };

	bpf_loop(queues->count, look_at_queue, &look, 0);
	input_add(input, look.found.oldest_ns, 0);
	if (look.found.count > input->count)
		input->count = look.found.count;
}

static __always_inline struct sock *socket_at(__u32 fd)
{
	const struct task_struct *task = (void *)bpf_get_current_task();
	const struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file **files = BPF_CORE_READ(table, fd), *file;
	const struct socket *socket;

	if (fd >= BPF_CORE_READ(table, max_fds) ||
	    bpf_probe_read_kernel(&file, sizeof(file), files + fd) ||
	    (BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK) != FILE_TYPE_SOCKET)
		return NULL;
	socket = BPF_CORE_READ(file, private_data);
	return BPF_CORE_READ(socket, sk);
}

struct survey {
	struct queues *queues;
	const int *fds; /* in the daemon's memory */
	__u64 in_use; /* a bit for each */
};

static long survey_descriptor(__u32 index, struct survey *survey)
{
	struct queues *queues = survey->queues;
	__u32 fd, count = queues->count;
	struct sock *socket;

	if (count >= QUEUES_MAX || !(survey->in_use >> index & 1) ||
	    bpf_probe_read_user(&fd, sizeof(fd), survey->fds + index))
		return 0;
	socket = socket_at(fd);
	if (!socket || !(is_udp(socket) || is_xdp(socket)))
		return 0;
	bpf_map_update_elem(&sockets, &socket, &(__u64){ 0 }, BPF_NOEXIST);
	queues->sockets[count] = socket;
	queues->count = count + 1;
	return 0;
}

/* Adds those of the current thread's descriptors that are queues of datagrams. */
static __always_inline void add_queues(struct queues *queues, const int *fds, __u32 count,
				       __u64 in_use)
{
	bpf_loop(count, survey_descriptor, &(struct survey){ queues, fds, in_use }, 0);
}

/* TCP merges the segments that wait, and keeps the stamp of the newest. */
static __always_inline void note_stream_read(const struct sk_buff *packet, struct input *input)
{
	const struct sock *socket = BPF_CORE_READ(packet, sk);
	__u64 *since_ns;

	if (socket && is_udp(socket))
		return;
	input_add(input, arrival_of(packet), 1);
	since_ns = bpf_map_lookup_elem(&sockets, &socket);
	if (since_ns) {
		input_add(input, *since_ns, 0);
		*since_ns = 0;
	} else if (socket) {
		bpf_map_update_elem(&sockets, &socket, &(__u64){ 0 }, BPF_NOEXIST);
	}
}

SEC("tp_btf/tcp_probe")
int BPF_PROG(yodel_segment, const struct sock *socket)
{
	__u64 *since_ns = bpf_map_lookup_elem(&sockets, &(__u64){ (__u64)socket });

	if (since_ns && !BPF_CORE_READ(socket, sk_receive_queue.qlen))
		*since_ns = bpf_ktime_get_ns();
	return 0;
}

/* The next socket at this address may be anybody's. */
SEC("tp_btf/tcp_destroy_sock")
int BPF_PROG(yodel_close, const struct sock *socket)
{
	if (bpf_map_lookup_elem(&sockets, &(__u64){ (__u64)socket }))
		bpf_map_delete_elem(&sockets, &(__u64){ (__u64)socket });
	return 0;
}

/* It fires once the frame is in the ring. */
SEC("raw_tp/xdp_redirect")
int BPF_PROG(yodel_frame, const void *device, const void *program, struct sock *target)
{
	struct frame_key key = { .socket = target };

	if (!bpf_map_lookup_elem(&sockets, &key.socket) || !is_xdp(target))
		return 0;
	key.sequence = (__u32)(BPF_CORE_READ((struct xdp_sock *)target, rx, cached_prod) - 1);
	bpf_map_update_elem(&frames, &key, &(__u64){ bpf_ktime_get_ns() }, BPF_ANY);
	return 0;
}
