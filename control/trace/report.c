#include "control/trace/report.h"

#include "control/rpc/request.h"

enum part {
	PART_KERNEL,
	PART_CPU,
	PART_YODEL,
	PART_COUNT
};

static const struct {
	const char *name, *words;
} parts[PART_COUNT] = {
	[PART_KERNEL] = { "kernel", "waiting in the kernel" },
	[PART_CPU] = { "cpu", "waiting for the CPU" },
	[PART_YODEL] = { "yodel", "Yodel's own work" },
};

static const struct {
	enum part part;
	const char *name, *words, *advice;
} causes[CAUSE_COUNT] = {
	[CAUSE_BACKLOG] = { PART_KERNEL, "backlog",
			    "input queued while the worker served other input",
			    "Add workers (server.workers), spread the clients over them, or move "
			    "datagrams to a bypass ('yodelctl mode xdp')." },
	[CAUSE_DELIVERY] = { PART_KERNEL, "delivery", "input had arrived, and the worker slept on",
			     "Look at the softirq load and the firewall on the NIC's CPUs, or keep "
			     "the workers awake with server.poll = busy." },
	[CAUSE_STOPPED] = { PART_KERNEL, "stopped", "input queued while the worker was stopped",
			    "Find what stops yodeld: SIGSTOP, a debugger or strace, or a paused "
			    "container." },
	[CAUSE_WAKE_UP] = { PART_CPU, "wake_up", "the worker was woken, and had no CPU yet",
			    "Give the workers CPUs of their own (server.cpus). If they have them, "
			    "raise server.spin or set server.poll = busy." },
	[CAUSE_PREEMPTED] = { PART_CPU, "preempted", "the worker lost its CPU",
			      "Give the workers CPUs of their own (server.cpus), and look for "
			      "throttling in the cgroup's cpu.stat." },
	[CAUSE_COMPUTING] = { PART_YODEL, "computing",
			      "the worker ran, in its code or its system calls",
			      "If that is too long, look for large rooms or messages, many "
			      "patterns, "
			      "or TLS handshakes ('yodelctl top'), or add workers." },
	[CAUSE_BLOCKED] = { PART_YODEL, "blocked", "the worker slept in the middle of a turn",
			    "Look for swapping, static files on a slow disk under epoll, or a "
			    "room's "
			    "lock held by a worker that has no CPU." },
};

static json_int_t percentile(const struct histogram *histogram, double percent)
{
	return (json_int_t)histogram_percentile(histogram, percent);
}

static json_t *describe_latency(const struct histogram *histogram)
{
	return json_pack("{sI sI sI sI sI}", "samples", (json_int_t)histogram->count, "p50_ns",
			 percentile(histogram, 50), "p99_ns", percentile(histogram, 99), "p999_ns",
			 percentile(histogram, 99.9), "max_ns", (json_int_t)histogram->max);
}

static json_t *describe_depths(const struct tally *tally)
{
	json_t *rows = json_array();

	for (unsigned i = 0; i < DEPTH_CLASSES; i++) {
		json_t *row;

		if (!tally->by_depth[i].count)
			continue;
		row = json_pack("{si so}", "from", 1 << i, "to",
				i + 1 < DEPTH_CLASSES ? json_integer((2 << i) - 1) : json_null());
		json_object_update_new(row, describe_latency(&tally->by_depth[i]));
		json_array_append_new(rows, row);
	}
	return rows;
}

static json_t *describe_workers(const struct tally *tally)
{
	json_t *rows = json_array();

	for (unsigned i = 0; i < tally->worker_count; i++) {
		json_t *row = describe_latency(&tally->workers[i].latency);

		json_object_set_new(row, "cpu_wait_ns",
				    json_integer((json_int_t)tally->workers[i].cpu_wait_ns));
		json_array_append_new(rows, row);
	}
	return rows;
}

static double part_ns(const struct breakdown *tail, enum part part)
{
	double sum = 0;

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		sum += causes[cause].part == part ? tail->cause_ns[cause] : 0;
	return sum;
}

static double whole_ns(const struct breakdown *tail)
{
	return part_ns(tail, PART_KERNEL) + part_ns(tail, PART_CPU) + part_ns(tail, PART_YODEL);
}

static json_t *describe_share(const struct breakdown *tail, double ns)
{
	return json_pack("{sf sI}", "share", ns / MAX(whole_ns(tail), 1), "mean_ns",
			 (json_int_t)(ns / tail->samples));
}

static json_t *describe_part(const struct breakdown *tail, enum part part)
{
	json_t *description = describe_share(tail, part_ns(tail, part)), *details = json_object();

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (causes[cause].part == part)
			json_object_set_new(details, causes[cause].name,
					    describe_share(tail, tail->cause_ns[cause]));
	json_object_set_new(description, "causes", details);
	return description;
}

static json_t *describe_tail(const struct breakdown *tail)
{
	json_t *shares = json_object();

	for (enum part part = 0; part < PART_COUNT; part++)
		json_object_set_new(shares, parts[part].name, describe_part(tail, part));
	return json_pack("{sI sI so}", "samples", (json_int_t)tail->samples, "mean_ns",
			 (json_int_t)(whole_ns(tail) / tail->samples), "parts", shares);
}

/* The largest cause of the largest part. */
static enum cause main_cause(const struct breakdown *tail)
{
	enum cause most = 0;

	for (enum cause cause = 1; cause < CAUSE_COUNT; cause++) {
		enum part part = causes[cause].part, leader = causes[most].part;

		if (part == leader ? tail->cause_ns[cause] > tail->cause_ns[most]
				   : part_ns(tail, part) > part_ns(tail, leader))
			most = cause;
	}
	return most;
}

static json_t *describe_verdict(const struct breakdown *tail)
{
	enum cause cause = main_cause(tail);
	enum part part = causes[cause].part;
	json_t *summary = json_sprintf("%.0f%% of the tail is %s: %s.",
				       100 * part_ns(tail, part) / MAX(whole_ns(tail), 1),
				       parts[part].words, causes[cause].words);

	return json_pack("{ss ss so ss}", "part", parts[part].name, "cause", causes[cause].name,
			 "summary", summary, "advice", causes[cause].advice);
}

static json_t *describe_rival(const struct rival *rival)
{
	return rival ? json_pack("{so sI}", "name", rpc_text(rival->name), "cpu_wait_ns",
				 (json_int_t)rival->ns)
		     : json_null();
}

json_t *trace_report(const struct tally *tally)
{
	struct breakdown tail = tally_tail(tally);
	bool has_tail = tally->latency.count;
	json_t *report = json_object();

	json_object_set_new(report, "latency", describe_latency(&tally->latency));
	json_object_set_new(report, "untimed_samples", json_integer((json_int_t)tally->untimed));
	json_object_set_new(report, "depths", describe_depths(tally));
	json_object_set_new(report, "workers", describe_workers(tally));
	json_object_set_new(report, "rival", describe_rival(tally_main_rival(tally)));
	json_object_set_new(report, "tail", has_tail ? describe_tail(&tail) : json_null());
	json_object_set_new(report, "verdict", has_tail ? describe_verdict(&tail) : json_null());
	return report;
}
