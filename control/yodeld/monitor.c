#include "control/yodeld/monitor.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "control/yodeld/cluster_report.h"
#include "control/yodeld/daemon.h"
#include "dpdk/dpdk.h"
#include "proto/admin/sample.h"

int monitor_open(struct daemon *daemon, struct error *error)
{
	const struct itimerspec each_second = { .it_interval.tv_sec = 1, .it_value.tv_sec = 1 };
	const struct bypass_options *bypass = &daemon->config->bypass;

	daemon->hub->bulletin.started_ns = daemon->started_ns;
	daemon->monitor.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (daemon->monitor.fd < 0)
		return error_set(error, -errno, "cannot make a timer: %m");
	if (*bypass->interface || *bypass->dpdk_device || daemon->cluster)
		timerfd_settime(daemon->monitor.fd, 0, &each_second, NULL);
	return 0;
}

void monitor_close(struct monitor *monitor)
{
	if (monitor->fd >= 0)
		close(monitor->fd);
}

/* A path's own count starts again whenever it opens. Those of dpdk.device have a counter already.
 */
static void post_ring_drops(struct daemon *daemon, const struct bypass_status *status)
{
	uint64_t drops = status->dpdk_device ? 0 : status->device_drops;
	uint64_t posted = daemon->monitor.ring_drops;

	tally_add(&daemon->hub->bulletin.counters[OUTSIDE_drop_bypass_full],
		  drops >= posted ? drops - posted : drops);
	daemon->monitor.ring_drops = drops;
}

static void post_counters(struct daemon *daemon)
{
	struct bypass_status status = bypass_status(daemon->bypass);
	struct dpdk_device_counters device = dpdk_device_totals(status.dpdk_device);
	_Atomic uint64_t *counters = daemon->hub->bulletin.counters;

	filter_collect_counts(daemon->filter);
	counters[OUTSIDE_xdp_steered] = status.steered;
	counters[OUTSIDE_xdp_missed] = status.missed;
	post_ring_drops(daemon, &status);
#define X(name, help) counters[OUTSIDE_##name] = device.name;
	DPDK_DEVICE_COUNTERS(X)
#undef X
}

void monitor_refresh(struct daemon *daemon)
{
	struct bulletin *bulletin = &daemon->hub->bulletin;
	uint64_t ticks;

	while (read(daemon->monitor.fd, &ticks, sizeof(ticks)) > 0)
		;
	bulletin->mode = mode_names[daemon_mode(daemon)];
	bulletin->engine = mode_names[daemon->engine];
	bulletin->has_fallen_back = *daemon->fallback.text != '\0';
	post_counters(daemon);
	post_cluster_figures(daemon);
}

int handle_top(void *context, struct rpc_call *call)
{
	struct daemon *daemon = context;
	struct writer out = writer_over(malloc(DOCUMENT_MAX), DOCUMENT_MAX);
	struct figures figures;

	if (!out.data)
		return 0;
	monitor_refresh(daemon);
	figures_read(&figures, daemon->hub, daemon->hub->settings, clock_now_ns());
	sample_write(&out, &figures);
	call->result = json_loadb((char *)out.data, writer_bytes(&out).len, JSON_ALLOW_NUL, NULL);
	free(out.data);
	return 0;
}
