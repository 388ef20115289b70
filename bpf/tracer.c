#include "bpf/tracer.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/timex.h>
#include <trace.skel.h>
#include <unistd.h>

/* Some 87,000 events: at a turn every 5 us, that lets the reader be 0.4 s late. */
#define RING_BYTES_PER_WORKER (4 * MIB)
#define RING_BYTES_MAX (64 * MIB)

#define PRIVILEGE \
	"run it as root, or with CAP_SYS_ADMIN and CAP_SYS_PTRACE, outside any user namespace"

struct tracer {
	struct trace_bpf *programs;
	struct ring_buffer *ring;
	int stamping_fd; /* while it is open, the kernel stamps the packets that arrive */
	tracer_listener *listener;
	void *context;
	size_t events_per_read, events_left;
};

/* libbpf reads for as long as events come, unless this fails. */
static int pass_on(void *context, void *event, size_t size UNUSED)
{
	struct tracer *tracer = context;

	tracer->listener(tracer->context, event);
	return --tracer->events_left ? 0 : -EAGAIN;
}

static int explain(int code, const char *step, const char *remedy, struct error *error)
{
	return error_set(error, code, "trace cannot %s: %s; %s", step, strerror(-code),
			 code == -EPERM || code == -EACCES ? PRIVILEGE : remedy);
}

static uint32_t ring_bytes(unsigned workers)
{
	uint32_t bytes = RING_BYTES_PER_WORKER;

	while (bytes < workers * RING_BYTES_PER_WORKER && bytes < RING_BYTES_MAX)
		bytes *= 2;
	return bytes;
}

static int load(struct tracer *tracer, unsigned workers)
{
	struct trace_bpf *programs = tracer->programs = trace_bpf__open();
	struct ntptimeval clock = { 0 };
	int result;

	if (!programs)
		return -errno;
	ntp_gettimex(&clock);
	programs->rodata->tai_offset_ns = (uint64_t)clock.tai * NS_PER_S;
	bpf_map__set_max_entries(programs->maps.events, ring_bytes(workers));
	tracer->events_per_read = ring_bytes(workers) / sizeof(struct trace_event);
	result = trace_bpf__load(programs);
	if (result)
		return result;
	tracer->ring = ring_buffer__new(bpf_map__fd(programs->maps.events), pass_on, tracer, NULL);
	return tracer->ring ? trace_bpf__attach(programs) : -errno;
}

static int start_stamping(struct tracer *tracer)
{
	tracer->stamping_fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (tracer->stamping_fd < 0 ||
	    setsockopt(tracer->stamping_fd, SOL_SOCKET, SO_TIMESTAMP, &(int){ 1 }, sizeof(int)))
		return -errno;
	return 0;
}

/* The link in /proc leads to the very file that runs, be it deleted or in another mount namespace.
 * A turn's beginning is last, so that every turn that is seen to begin is seen whole. */
static int attach_probes(struct trace_bpf *programs, pid_t pid)
{
	const struct {
		const char *name;
		struct bpf_program *program;
		struct bpf_link **link;
	} probes[] = {
		{ "turn_end", programs->progs.yodel_end, &programs->links.yodel_end },
		{ "turn_served", programs->progs.yodel_served, &programs->links.yodel_served },
		{ "turn_begin", programs->progs.yodel_begin, &programs->links.yodel_begin },
	};
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		*probes[i].link = bpf_program__attach_usdt(probes[i].program, pid, path, "yodel",
							   probes[i].name, NULL);
		if (!*probes[i].link)
			return -errno;
	}
	return 0;
}

static int start(struct tracer *tracer, pid_t pid, unsigned workers, struct error *error)
{
	int result = start_stamping(tracer);

	if (result)
		return explain(result, "have packets stamped", "allow it a UDP socket", error);
	result = load(tracer, workers);
	if (result)
		return explain(result, "load its BPF programs",
			       "it needs Linux 6.1 or later, with CONFIG_BPF_EVENTS and "
			       "/sys/kernel/btf/vmlinux",
			       error);
	result = attach_probes(tracer->programs, pid);
	if (result)
		return explain(result, "attach to yodeld's probes",
			       "it needs CONFIG_UPROBE_EVENTS, /sys and /proc, and a yodeld that "
			       "has kept its .note.stapsdt section",
			       error);
	return 0;
}

int tracer_open(pid_t pid, unsigned workers, tracer_listener *listener, void *context,
		struct tracer **tracer, struct error *error)
{
	struct tracer *self = calloc(1, sizeof(*self));
	int result;

	if (!self)
		return error_set(error, -ENOMEM, "out of memory");
	self->listener = listener;
	self->context = context;
	libbpf_set_print(NULL);
	result = start(self, pid, workers, error);
	if (result)
		tracer_close(self);
	else
		*tracer = self;
	return result;
}

void tracer_close(struct tracer *tracer)
{
	ring_buffer__free(tracer->ring);
	trace_bpf__destroy(tracer->programs);
	if (tracer->stamping_fd >= 0)
		close(tracer->stamping_fd);
	free(tracer);
}

void tracer_read(struct tracer *tracer)
{
	tracer->events_left = tracer->events_per_read;
	ring_buffer__consume(tracer->ring);
}

uint64_t tracer_lost(const struct tracer *tracer)
{
	return tracer->programs->bss->lost_events;
}
