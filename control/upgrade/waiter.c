#include "control/upgrade/waiter.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/upgrade/channel.h"

/* As a shell reports a death by signal. */
#define EXIT_SIGNALLED 128

void waiter_name_successor(int channel, pid_t successor)
{
	channel_send(channel, -1, "successor %d", successor);
}

int waiter_take_signal(int channel)
{
	struct note note;

	if (!channel_is_ready(channel))
		return 0;
	if (channel_receive_text(channel, &note))
		return SIGTERM;
	return note_is(&note, "signal") ? (int)strtol(note.text, NULL, 10) : 0;
}

/* The signals stay blocked across the exec, so none is lost. A user who may not run the file waits
 * as it is. */
int waiter_become(int channel, char **arguments)
{
	setenv(WAITER_VARIABLE, "1", true);
	channel_keep_only(channel);
	execv("/proc/self/exe", arguments);
	return waiter_run(CHANNEL_FD);
}

static void follow_successors(int channel, pid_t *daemon)
{
	struct note note;

	while (channel_is_ready(channel) && channel_receive_text(channel, &note) == 0)
		if (note_is(&note, "successor"))
			*daemon = (pid_t)strtol(note.text, NULL, 10);
}

/* Gives the status to exit with, or -1 while a daemon serves. */
static int reap(int channel, pid_t *daemon)
{
	int status;
	pid_t ended;

	while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
		follow_successors(channel, daemon);
		if (ended == *daemon)
			return WIFEXITED(status) ? WEXITSTATUS(status)
						 : EXIT_SIGNALLED + WTERMSIG(status);
	}
	return ended < 0 ? EXIT_FAILURE : -1;
}

int waiter_run(int channel)
{
	pid_t daemon = 0;
	sigset_t set;
	int status;

	prctl(PR_SET_NAME, "yodel-waiter");
	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGCHLD, SIG_DFL);
	while ((status = reap(channel, &daemon)) < 0) {
		int caught = sigwaitinfo(&set, NULL);

		if (caught > 0 && caught != SIGCHLD)
			channel_send(channel, -1, "signal %d", caught);
	}
	return status;
}
