#include "control/yodeld/successor.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "control/yodeld/manager.h"

/* How often a long wait tells the service manager that it is meant. */
#define REASSURE_NS (10 * NS_PER_S)
/* For one that has failed or been dropped to remove its files and leave the bypass by itself. */
#define TIDYING_NS (1 * NS_PER_S)

/* Gives whichever is readable, the first for choice, or -1 at the deadline. Either may be -1. */
static int await_either(int first, int second, uint64_t deadline_ns)
{
	struct pollfd fds[] = { { .fd = first, .events = POLLIN },
				{ .fd = second, .events = POLLIN } };
	uint64_t now_ns;

	while ((now_ns = clock_now_ns()) < deadline_ns) {
		struct timespec left = clock_timespec(MIN(deadline_ns - now_ns, REASSURE_NS));

		manager_expect_delay();
		if (ppoll(fds, ARRAY_SIZE(fds), &left, NULL) > 0)
			return fds[0].revents ? first : second;
	}
	return -1;
}

static int report_timeout(const struct successor *successor, struct error *error)
{
	return error_set(error, -ETIMEDOUT, "made no progress for %s (--timeout allows more)",
			 units_time_text(successor->patience_ns).text);
}

/* Gives 0 if it ended well, which only a check can. */
static int await_end(struct successor *successor, uint64_t deadline_ns, struct error *error)
{
	struct note note;

	if (await_either(successor->launcher->channel, -1, deadline_ns) < 0)
		return report_timeout(successor, error);
	successor->has_ended = true;
	if (channel_receive_text(successor->launcher->channel, &note))
		return error_set(error, -EPIPE, "has lost its launcher, which was killed");
	return *note.text ? error_set(error, -ECHILD, "%s", note.text) : 0;
}

static int launch(struct successor *successor, const char *verb, struct error *error)
{
	const struct launcher *launcher = successor->launcher;
	struct note note;
	int status = channel_send(launcher->channel, -1, "%s", verb);

	/* The end of an earlier child may come first, if that was slow to die. */
	while (status == 0 && (status = channel_receive(launcher->channel, &note)) == 0 &&
	       !note_is(&note, "started"))
		;
	if (status)
		return error_set(error, status,
				 "cannot be run, since the launcher (pid %d) has been killed; "
				 "restart yodeld",
				 launcher->pid);
	successor->pid = (pid_t)strtol(note.text, NULL, 10);
	successor->channel = note.fd;
	successor->has_ended = false;
	if (successor->pid < 0)
		return error_set(error, successor->pid, "cannot be run: %s",
				 strerror(-successor->pid));
	return 0;
}

static void kill_it(struct successor *successor)
{
	struct error unused;

	if (successor->has_ended)
		return;
	channel_send(successor->launcher->channel, -1, "kill");
	await_end(successor, clock_now_ns() + successor->patience_ns, &unused);
}

int successor_check(struct successor *successor, struct error *error)
{
	int status = launch(successor, "check", error);

	if (status)
		return status;
	status = await_end(successor, clock_now_ns() + successor->patience_ns, error);
	kill_it(successor);
	return status ? error_set(error, status, "did not pass --check: it %s", error->text) : 0;
}

int successor_start(struct successor *successor, struct error *error)
{
	const struct timeval patience = { .tv_sec = (time_t)howmany(successor->patience_ns,
								    NS_PER_S) };
	int status = launch(successor, "start", error);

	if (status == 0)
		setsockopt(successor->channel, SOL_SOCKET, SO_SNDTIMEO, &patience,
			   sizeof(patience));
	return status;
}

int successor_await(struct successor *successor, const char *word, struct note *note,
		    struct error *error)
{
	int launcher = successor->launcher->pid ? successor->launcher->channel : -1;
	uint64_t deadline_ns = clock_now_ns() + successor->patience_ns;
	int ready;

	while ((ready = await_either(successor->channel, launcher, deadline_ns)) >= 0) {
		if (ready == launcher || channel_receive_text(successor->channel, note))
			return launcher < 0 ? error_set(error, -EPIPE, "has ended")
					    : await_end(successor, deadline_ns, error);
		if (note_is(note, word))
			return 0;
		if (note_is(note, "failed"))
			return error_set(error, -ECANCELED, "could not start: %s", note->text);
	}
	return report_timeout(successor, error);
}

/* Its root helper has a copy of the channel, so that ends only once both have gone. */
void successor_end(struct successor *successor)
{
	struct error unused;
	uint64_t deadline_ns;
	struct note note;

	shutdown(successor->channel, SHUT_WR);
	if (!successor->has_ended)
		await_end(successor, clock_now_ns() + MIN(TIDYING_NS, successor->patience_ns),
			  &unused);
	kill_it(successor);
	deadline_ns = clock_now_ns() + successor->patience_ns;
	while (await_either(successor->channel, -1, deadline_ns) >= 0 &&
	       channel_receive_text(successor->channel, &note) == 0)
		;
	close(successor->channel);
}

void successor_release(struct successor *successor)
{
	channel_send(successor->launcher->channel, -1, "release");
	launcher_stop(successor->launcher);
}
