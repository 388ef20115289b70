/* Reports each turn of one daemon's workers, and each change in what their threads are doing.
 * A thread is a worker once it hits the probes, which are attached to that process alone. So no
 * process id is compared, and namespaces do not matter. */
#include <asm/ptrace.h>
#include <linux/bpf.h>
#include <linux/in.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>
#include <bpf/usdt.bpf.h>

#include "bpf/trace_input.bpf.h"

/* A reload or a switch changes a worker's descriptors. */
#define SURVEY_INTERVAL_NS 10000000

struct worker {
	__u16 index;
	bool has_served;
	__u64 polled_ns, began_ns, surveyed_ns;
	__u64 frames_in; /* the daemon's counter, as of the last turn */
	struct input queued, streamed; /* for the turn that is next to be served */
	struct trace_turn turn; /* the one that was served last */
	struct queues queues;
};

/* By thread id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TRACE_WORKERS_MAX);
	__type(key, __u32);
	__type(value, struct worker);
} workers SEC(".maps");

/* The loader sizes it, and reads it on a timer, so that no worker pays for a wake-up. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} events SEC(".maps");

__u64 lost_events;
static const struct worker blank_worker;

static __always_inline struct worker *worker_of(__u32 thread)
{
	return bpf_map_lookup_elem(&workers, &thread);
}

static __always_inline struct worker *current_worker(void)
{
	return worker_of((__u32)bpf_get_current_pid_tgid());
}

static __always_inline void emit(const struct worker *worker, struct trace_event *event)
{
	event->at_ns = bpf_ktime_get_ns();
	event->worker = worker->index;
	if (bpf_ringbuf_output(&events, event, sizeof(*event), BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&lost_events, 1);
}

static __always_inline void emit_state(const struct worker *worker, enum trace_state state,
				       const struct task_struct *rival)
{
	struct trace_event event;

	__builtin_memset(&event, 0, sizeof(event));
	event.state = state;
	if (rival)
		BPF_CORE_READ_STR_INTO(&event.rival, rival, comm);
	emit(worker, &event);
}

static __always_inline long argument(struct pt_regs *registers, int index)
{
	long value = 0;

	bpf_usdt_arg(registers, index, &value);
	return value;
}

static __always_inline void survey(struct worker *worker, struct pt_regs *registers)
{
	worker->surveyed_ns = worker->began_ns;
	worker->index = argument(registers, 0);
	worker->queues.count = 0;
	add_queues(&worker->queues, (void *)argument(registers, 3), argument(registers, 4), ~0ULL);
	add_queues(&worker->queues, (void *)argument(registers, 1), LISTENERS_MAX,
		   argument(registers, 2));
}

SEC("usdt")
int yodel_begin(struct pt_regs *registers)
{
	__u32 thread = (__u32)bpf_get_current_pid_tgid();
	struct worker *worker = worker_of(thread);
	bool is_new = !worker;

	if (is_new) {
		bpf_map_update_elem(&workers, &thread, &blank_worker, BPF_NOEXIST);
		worker = worker_of(thread);
		if (!worker)
			return 0;
	}
	worker->polled_ns = worker->began_ns;
	worker->began_ns = bpf_ktime_get_ns();
	if (worker->began_ns - worker->surveyed_ns >= SURVEY_INTERVAL_NS)
		survey(worker, registers);
	if (is_new)
		emit_state(worker, TRACE_RUNNING, NULL);
	look_at_queues(&worker->queues, &worker->queued);
	return 0;
}

SEC("usdt")
int yodel_served(struct pt_regs *registers)
{
	struct worker *worker = current_worker();
	__u64 frames_in = argument(registers, 0);

	if (!worker)
		return 0;
	/* All that shows of the queue of a NIC that DPDK owns is what was taken from it. */
	if (worker->frames_in && frames_in - worker->frames_in > worker->queued.count)
		worker->queued.count = frames_in - worker->frames_in;
	worker->frames_in = frames_in;
	input_add(&worker->queued, worker->streamed.oldest_ns, worker->streamed.count);
	worker->turn = (struct trace_turn){ .arrived_ns = worker->queued.oldest_ns,
					    .polled_ns = worker->polled_ns,
					    .began_ns = worker->began_ns,
					    .depth = worker->queued.count };
	worker->has_served = true;
	worker->queued = worker->streamed = (struct input){ 0 };
	look_at_queues(&worker->queues, &worker->queued);
	return 0;
}

SEC("usdt")
int yodel_end(void)
{
	struct worker *worker = current_worker();
	struct trace_event event;

	if (!worker || !worker->has_served)
		return 0;
	worker->has_served = false;
	__builtin_memset(&event, 0, sizeof(event));
	event.is_turn = true;
	event.turn = worker->turn;
	emit(worker, &event);
	return 0;
}

SEC("tp_btf/skb_copy_datagram_iovec")
int BPF_PROG(yodel_read, const struct sk_buff *packet)
{
	struct worker *worker = current_worker();

	if (worker)
		note_stream_read(packet, &worker->streamed);
	return 0;
}

static __always_inline enum trace_state state_off_cpu(const struct task_struct *task,
						      bool is_preempted, unsigned task_state)
{
	if (is_preempted || !task_state)
		return TRACE_PREEMPTED;
	if (task_state & TASK_IS_STOPPED_OR_TRACED ||
	    (bpf_core_field_exists(task->frozen) && BPF_CORE_READ_BITFIELD_PROBED(task, frozen)))
		return TRACE_STOPPED;
	return TRACE_ASLEEP;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(yodel_switch, bool is_preempted, const struct task_struct *from,
	     const struct task_struct *to, unsigned from_state)
{
	struct worker *worker = worker_of(from->pid);

	if (worker)
		emit_state(worker, state_off_cpu(from, is_preempted, from_state), NULL);
	worker = worker_of(to->pid);
	if (!worker)
		return 0;
	emit_state(worker, TRACE_RUNNING, from->pid ? from : NULL);
	/* A ring reads its sockets before the worker is back from its sleep. */
	look_at_queues(&worker->queues, &worker->queued);
	return 0;
}

static __always_inline int note_waking(const struct task_struct *task)
{
	const struct worker *worker = worker_of(task->pid);

	if (worker)
		emit_state(worker, TRACE_WOKEN, NULL);
	return 0;
}

/* This one includes the time that an idle CPU takes to answer. */
SEC("tp_btf/sched_waking")
int BPF_PROG(yodel_waking, const struct task_struct *task)
{
	return note_waking(task);
}

/* And this one follows it, for a thread that had not quite left its CPU then. */
SEC("tp_btf/sched_wakeup")
int BPF_PROG(yodel_woken, const struct task_struct *task)
{
	return note_waking(task);
}

char licence[] SEC("license") = "Dual MIT/GPL";
