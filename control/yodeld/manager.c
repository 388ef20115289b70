#include "control/yodeld/manager.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/timerfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/clock.h"

/* So the control thread may be busy for three quarters of the watchdog's time, whenever it starts.
 */
#define FEEDS_PER_TIMEOUT 4
/* Enough to start DPDK, change a NIC's driver, wait for its link, and undo all that. */
#define DELAY_NS (120 * NS_PER_S)

int watchdog_open(struct watchdog *watchdog, struct error *error)
{
	struct itimerspec period;
	uint64_t timeout_us;

	watchdog->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (watchdog->fd < 0)
		return error_set(error, -errno, "cannot make a timer: %m");
	if (sd_watchdog_enabled(false, &timeout_us) <= 0)
		return 0;
	period.it_interval = clock_timespec(timeout_us * NS_PER_US / FEEDS_PER_TIMEOUT);
	period.it_value = period.it_interval;
	timerfd_settime(watchdog->fd, 0, &period, NULL);
	return 0;
}

void watchdog_close(struct watchdog *watchdog)
{
	if (watchdog->fd >= 0)
		close(watchdog->fd);
}

static void answer_roll_call(UNUSED struct shard *shard, UNUSED void *context)
{
}

/* A worker takes a call only between two turns, so its loop needs no heartbeat of its own. */
void watchdog_attend(struct watchdog *watchdog, struct workers *workers)
{
	uint64_t periods;

	if (read(watchdog->fd, &periods, sizeof(periods)) < 0)
		return;
	workers_call(workers, answer_roll_call, NULL);
	sd_notify(false, "WATCHDOG=1");
}

void manager_ready(void)
{
	sd_notify(false, "READY=1");
}

void manager_reloading(void)
{
	sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, clock_now_ns() / NS_PER_US);
}

void manager_stopping(void)
{
	sd_notify(false, "STOPPING=1");
}

void manager_expect_delay(void)
{
	sd_notifyf(false, "EXTEND_TIMEOUT_USEC=%" PRIu64, DELAY_NS / NS_PER_US);
}
