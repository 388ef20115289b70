#include "control/yodelctl/trace.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "bpf/tracer.h"
#include "control/trace/report.h"
#include "control/yodelctl/call.h"
#include "control/yodelctl/fields.h"
#include "control/yodelctl/peer.h"

#define DEFAULT_DURATION "10s"

struct trace {
	const char *socket;
	uint64_t duration_ns;
	pid_t pid;
	struct tally *tally;
	struct tracer *tracer;
};

static int parse_duration(const json_t *params, uint64_t *ns, struct error *error)
{
	const char *text = has_text(params, "for")
				   ? json_string_value(json_object_get(params, "for"))
				   : DEFAULT_DURATION;

	if (units_parse_time(text, ns) || !*ns)
		return error_set(
			error, RPC_INVALID_PARAMS,
			"--for: '%.60s' is not a length of time; give one such as 30s or 5m",
			safe(text));
	return 0;
}

static void take_event(void *tally, const struct trace_event *event)
{
	tally_add(tally, event);
}

static bool has_ended(pid_t pid)
{
	return kill(pid, 0) && errno == ESRCH;
}

/* Returns for how long it watched. */
static uint64_t watch(const struct trace *trace)
{
	uint64_t started_ns = clock_now_ns(), spent_ns = 0;
	bool is_over = false;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fprintf(stderr, "Tracing yodeld, pid %d, for %s; Ctrl-C ends it sooner.\n", trace->pid,
		units_time_text(trace->duration_ns).text);
	while (!is_over && spent_ns < trace->duration_ns) {
		struct timespec pause =
			clock_timespec(MIN(TRACER_INTERVAL_NS, trace->duration_ns - spent_ns));

		is_over = sigtimedwait(&signals, NULL, &pause) > 0 || has_ended(trace->pid);
		tracer_read(trace->tracer);
		spent_ns = clock_now_ns() - started_ns;
	}
	return spent_ns;
}

static json_t *list_warnings(const struct trace *trace, const json_t *status)
{
	const json_t *device = json_object_get(json_object_get(status, "bypass"), "dpdk_device");
	json_t *warnings = json_array();

	if (json_is_object(device))
		json_array_append_new(warnings,
				      json_string("DPDK owns the NIC, so the kernel cannot see how "
						  "long frames wait in its queues"));
	if (tracer_lost(trace->tracer))
		json_array_append_new(
			warnings, json_string("some events were lost, so the figures are rough; "
					      "run yodelctl on a CPU that has time for it"));
	if (has_ended(trace->pid))
		json_array_append_new(warnings, json_string("yodeld ended during the trace"));
	return warnings;
}

/* Asking has every worker take a turn, and so show itself to the probes. */
static int record(const struct trace *trace, json_t *params, json_t **result, struct error *error)
{
	json_auto_t *status = NULL;
	int code = call_daemon(trace->socket, &commands[COMMAND_TRACE], params, &status, error);
	uint64_t spent_ns;

	if (code)
		return code;
	spent_ns = watch(trace);
	*result = json_pack("{si ss sI sI so}", "pid", trace->pid, "mode", text_at(status, "mode"),
			    "duration_ns", (json_int_t)spent_ns, "lost_events",
			    (json_int_t)tracer_lost(trace->tracer), "warnings",
			    list_warnings(trace, status));
	json_object_update_new(*result, trace_report(trace->tally));
	return 0;
}

static int prepare(struct trace *trace, struct error *error)
{
	json_auto_t *none = json_object(), *status = NULL;
	int code = call_daemon(trace->socket, &commands[COMMAND_STATUS], none, &status, error);
	unsigned workers;

	if (!code)
		code = peer_find(trace->socket, &trace->pid, error);
	if (code)
		return code;
	workers = (unsigned)MIN(number_at(status, "workers"), TRACE_WORKERS_MAX);
	trace->tally = tally_new(workers);
	if (!trace->tally)
		return error_set(error, -ENOMEM, "out of memory");
	return tracer_open(trace->pid, workers, take_event, trace->tally, &trace->tracer, error);
}

int trace_call(const char *socket, const struct command *command UNUSED, json_t *params,
	       json_t **result, struct error *error)
{
	struct trace trace = { .socket = socket };
	int code = parse_duration(params, &trace.duration_ns, error);

	if (!code)
		code = prepare(&trace, error);
	if (!code) {
		code = record(&trace, params, result, error);
		tracer_close(trace.tracer);
	}
	free(trace.tally);
	return code;
}
