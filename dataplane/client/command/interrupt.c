#include "client/command/interrupt.h"

#include <signal.h>

#include "base/clock.h"

static volatile sig_atomic_t has_come;

static void note(int signal_number UNUSED)
{
	has_come = true;
}

void interrupt_catch(void)
{
	const struct sigaction action = { .sa_handler = note, .sa_flags = SA_RESETHAND };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
}

bool interrupt_came(void)
{
	return has_come;
}

bool interrupt_poll(struct pollfd *fds, nfds_t count, uint64_t until_ns)
{
	uint64_t now_ns = clock_now_ns();
	struct timespec timeout = clock_timespec(MAX(until_ns, now_ns) - now_ns);
	sigset_t all, usual;
	int ready;

	/* Blocked until ppoll() sleeps, so that one cannot come just after the check. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &usual);
	ready = has_come ? 0 : ppoll(fds, count, &timeout, &usual);
	sigprocmask(SIG_SETMASK, &usual, NULL);
	return ready > 0;
}
