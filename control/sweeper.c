#include "control/sweeper.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "control/privilege.h"

#define FOR_REMOVING (UINT64_C(1) << CAP_DAC_OVERRIDE)

/* Descriptors, since the user may be able to change where a path leads. */
struct held_file {
	int folder;
	int file; /* keeps its inode's number from going to a later daemon's socket */
};

static bool is_file_of(const struct unix_listener *listener, int folder, const char *name)
{
	struct stat file;

	return fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0 &&
	       file.st_dev == listener->device && file.st_ino == listener->inode;
}

static const char *name_of(const struct unix_listener *listener)
{
	const char *slash = strrchr(listener->path, '/');

	return slash ? slash + 1 : listener->path;
}

static struct held_file hold(const struct unix_listener *listener)
{
	struct sockaddr_un copy;
	int folder;

	snprintf(copy.sun_path, sizeof(copy.sun_path), "%s", listener->path);
	folder = open(dirname(copy.sun_path), O_PATH | O_DIRECTORY);
	return (struct held_file){ folder, openat(folder, name_of(listener), O_PATH | O_NOFOLLOW) };
}

/* After a crash it removes nothing, or it would race with the next daemon, which replaces them. */
static int sweep(const struct unix_listener *listeners, unsigned count, int fd)
{
	struct held_file held[SWEEPER_FILES_MAX];
	struct error error;
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_NAME, "yodel-sweeper");
	dup2(fd, STDIN_FILENO);
	closefrom(STDERR_FILENO + 1);
	for (unsigned i = 0; i < count; i++)
		held[i] = hold(&listeners[i]);
	if (privilege_limit_thread(FOR_REMOVING, &error) || read(STDIN_FILENO, &byte, 1) != 1)
		return EXIT_FAILURE;
	for (unsigned i = 0; i < count; i++) {
		const char *name = name_of(&listeners[i]);

		if (is_file_of(&listeners[i], held[i].folder, name) &&
		    !unix_path_is_served(listeners[i].path) && unlinkat(held[i].folder, name, 0))
			log_warning("cannot remove %s: %m", listeners[i].path);
	}
	return EXIT_SUCCESS;
}

static int give(const struct unix_listener *listener, uid_t owner, struct error *error)
{
	int fd = open(listener->path, O_PATH | O_NOFOLLOW | O_CLOEXEC), result = 0;

	if (!is_file_of(listener, fd, ""))
		result = error_set(error, -ESTALE,
				   "%s: something has replaced it; choose a folder that no other "
				   "user can write to",
				   listener->path);
	else if (fchownat(fd, "", owner, (gid_t)-1, AT_EMPTY_PATH))
		result = error_set(error, -errno,
				   "%s: cannot give it to server.user: %m; start yodeld with "
				   "CAP_CHOWN",
				   listener->path);
	if (fd >= 0)
		close(fd);
	return result;
}

static int spawn(struct sweeper *sweeper, const struct unix_listener *listeners, unsigned count,
		 struct error *error)
{
	int ends[2], result = 0;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_set(error, -errno, "cannot make a socket for the sweeper: %m");
	pid = fork();
	if (pid == 0)
		_exit(sweep(listeners, count, ends[1]));
	if (pid < 0) {
		result =
			error_set(error, -errno, "cannot start the sweeper: %m; raise 'ulimit -u'");
		close(ends[0]);
	}
	close(ends[1]);
	*sweeper = (struct sweeper){ .pid = MAX(pid, 0), .fd = ends[0] };
	return result;
}

int sweeper_start(struct sweeper *sweeper, const struct unix_listener *listeners, unsigned count,
		  uid_t owner, struct error *error)
{
	struct unix_listener files[SWEEPER_FILES_MAX];
	unsigned file_count = 0;

	for (unsigned i = 0; i < count; i++) {
		int result;

		if (!listeners[i].inode)
			continue;
		result = give(&listeners[i], owner, error);
		if (result)
			return result;
		files[file_count++] = listeners[i];
	}
	return file_count ? spawn(sweeper, files, file_count, error) : 0;
}

void sweeper_stop(struct sweeper *sweeper)
{
	if (!sweeper->pid)
		return;
	send(sweeper->fd, "", 1, MSG_NOSIGNAL);
	close(sweeper->fd);
	TEMP_FAILURE_RETRY(waitpid(sweeper->pid, NULL, 0));
	sweeper->pid = 0;
}
