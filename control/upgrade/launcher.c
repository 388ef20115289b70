#include "control/upgrade/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/upgrade/channel.h"

struct launch {
	const char *path;
	char **arguments;
	bool is_check;
	int fd; /* the child's: a file for a check's output, or else its channel */
};

static char **with_check(char **arguments)
{
	static char check[] = "--check";
	size_t count = 1;
	char **longer;

	while (arguments[count])
		count++;
	longer = calloc(count + 2, sizeof(*longer));
	if (!longer)
		_exit(EXIT_FAILURE);
	longer[0] = arguments[0];
	longer[1] = check;
	memcpy(longer + 2, arguments + 1, (count - 1) * sizeof(*longer));
	return longer;
}

static int become_program(const struct launch *launch)
{
	sigset_t none;

	if (launch->is_check) {
		dup2(launch->fd, STDOUT_FILENO);
		dup2(launch->fd, STDERR_FILENO);
		closefrom(CHANNEL_FD);
	} else {
		channel_keep_only(launch->fd);
		setenv(HANDOVER_VARIABLE, "1", true);
		unsetenv("WATCHDOG_PID"); /* which names the first process */
	}
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execv(launch->path, launch->is_check ? with_check(launch->arguments) : launch->arguments);
	dprintf(STDERR_FILENO, "cannot run it: %m\n");
	return EXIT_FAILURE;
}

/* Warnings come before the error, so the last line has the cause. */
static void add_last_line(int output, struct error *account)
{
	char tail[sizeof(account->text)];
	off_t start = MAX(lseek(output, 0, SEEK_END) - (off_t)sizeof(tail), 0);
	ssize_t len = pread(output, tail, sizeof(tail), start);
	const char *line;

	if (len <= 0)
		return;
	tail[len - 1] = '\0';
	line = strrchr(tail, '\n');
	error_format(account, "%s: %s", account->text, line ? line + 1 : tail);
}

static void report_end(const struct launch *launch, int status)
{
	struct error account = { "" };

	if (WIFSIGNALED(status))
		error_format(&account, "was ended by signal %d (%s)", WTERMSIG(status),
			     strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status) || !launch->is_check)
		error_format(&account, "exited with status %d", WEXITSTATUS(status));
	if (launch->is_check && *account.text)
		add_last_line(launch->fd, &account);
	channel_send(CHANNEL_FD, -1, "ended %s", account.text);
}

/* Any word but `release` kills it, and so does the daemon's end. */
static void supervise(const struct launch *launch, pid_t child)
{
	struct pollfd fds[] = { { .fd = CHANNEL_FD, .events = POLLIN },
				{ .fd = pidfd_open(child, 0), .events = POLLIN } };
	struct note order;
	int status = 0;

	TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), -1));
	if (fds[0].revents && channel_receive_text(CHANNEL_FD, &order) == 0 &&
	    note_is(&order, "release"))
		_exit(EXIT_SUCCESS);
	kill(child, SIGKILL);
	waitpid(child, &status, 0);
	close(fds[1].fd);
	report_end(launch, status);
}

static void run(struct launch *launch)
{
	int ends[2] = { -1, -1 };
	struct error unused;
	pid_t child;

	if (launch->is_check)
		ends[1] = memfd_create("yodel-check", MFD_CLOEXEC);
	else
		channel_open(ends, &unused);
	launch->fd = ends[1];
	child = launch->fd < 0 ? -1 : fork();
	if (child == 0)
		_exit(become_program(launch));
	channel_send(CHANNEL_FD, ends[0], "started %d", child < 0 ? -errno : child);
	close(ends[0]);
	if (!launch->is_check)
		close(ends[1]);
	if (child > 0)
		supervise(launch, child);
	if (launch->is_check)
		close(ends[1]);
}

/* It ignores what is sent to the daemon's group, which it stays in for its child's sake. */
static int serve(struct launch *launch, int channel)
{
	struct note order;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	signal(SIGCHLD, SIG_DFL);
	prctl(PR_SET_NAME, "yodel-launcher");
	prctl(PR_SET_DUMPABLE, 0, 0, 0, 0); /* it has a copy of the keys */
	channel_keep_only(channel);
	while (channel_receive_text(CHANNEL_FD, &order) == 0) {
		launch->is_check = note_is(&order, "check");
		if (launch->is_check || note_is(&order, "start"))
			run(launch);
	}
	return EXIT_SUCCESS;
}

int launcher_start(struct launcher *launcher, char **arguments, struct error *error)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector has only numbers */
	struct launch launch = { .path = (const char *)getauxval(AT_EXECFN),
				 .arguments = arguments };
	int ends[2], status = channel_open(ends, error);
	pid_t pid;

	if (status)
		return status;
	pid = fork();
	if (pid == 0) {
		close(ends[0]);
		_exit(serve(&launch, ends[1]));
	}
	if (pid < 0) {
		status = error_set(error, -errno,
				   "cannot start the launcher: %m; raise 'ulimit -u'");
		close(ends[0]);
	}
	close(ends[1]);
	*launcher = (struct launcher){ MAX(pid, 0), ends[0], launch.path };
	return status;
}

void launcher_stop(struct launcher *launcher)
{
	if (!launcher->pid)
		return;
	close(launcher->channel);
	TEMP_FAILURE_RETRY(waitpid(launcher->pid, NULL, 0));
	launcher->pid = 0;
}
