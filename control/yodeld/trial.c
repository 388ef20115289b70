#include "control/yodeld/trial.h"

#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"

int trial_open(struct trial *trial, struct error *error)
{
	*trial = (struct trial){ .fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC) };
	return trial->fd >= 0 ? 0 : error_set(error, -errno, "cannot make a timer: %m");
}

void trial_close(struct trial *trial)
{
	if (trial->fd >= 0)
		close(trial->fd);
}

/* Setting the timer also forgets that it has fired. */
static void set_deadline(struct trial *trial, uint64_t deadline_ns)
{
	const struct itimerspec when = { .it_value = clock_timespec(deadline_ns) };

	trial->deadline_ns = deadline_ns;
	timerfd_settime(trial->fd, TFD_TIMER_ABSTIME, &when, NULL);
}

void trial_begin(struct trial *trial, enum mode earlier, uint64_t patience_ns)
{
	trial->earlier = earlier;
	set_deadline(trial, clock_now_ns() + patience_ns);
}

void trial_end(struct trial *trial)
{
	set_deadline(trial, 0);
}

bool trial_has_run_out(const struct trial *trial)
{
	return trial->deadline_ns && clock_now_ns() >= trial->deadline_ns;
}

uint64_t trial_seconds_left(const struct trial *trial)
{
	uint64_t now_ns = clock_now_ns();

	if (!trial->deadline_ns)
		return 0;
	return trial->deadline_ns > now_ns ? howmany(trial->deadline_ns - now_ns, NS_PER_S) : 1;
}
