/* Listening on a Unix socket: a file, or an abstract name. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "uring/inherit.h"
#include "uring/listen.h"
#include "uring/patience.h"

#define UNIX_STREAM (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)

struct unix_address {
	struct sockaddr_un un;
	socklen_t len;
};

static bool is_abstract(const char *path)
{
	return path[0] == '@';
}

static int make_address(struct unix_address *address, const char *path)
{
	size_t len = strlen(path);

	if (len >= sizeof(address->un.sun_path))
		return -ENAMETOOLONG;
	address->un = (struct sockaddr_un){ .sun_family = AF_UNIX };
	address->len = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + len);
	memcpy(address->un.sun_path, path, len);
	if (is_abstract(path))
		address->un.sun_path[0] = '\0';
	return 0;
}

/* Returns 0 if nobody listens at the address. */
static int check_abandoned(const struct unix_address *address)
{
	int fd = socket(AF_UNIX, UNIX_STREAM, 0);
	int cause;

	if (fd < 0)
		return -errno;
	cause = connect(fd, (const struct sockaddr *)&address->un, address->len) ? errno : 0;
	close(fd);
	if (cause == ECONNREFUSED)
		return 0;
	return cause == EACCES ? -EACCES : -EADDRINUSE;
}

/* A socket of the wrong type tells a live listener from a dead one without connecting. */
bool unix_path_is_served(const char *path)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct unix_address address;
	bool is_served = make_address(&address, path) == 0 &&
			 connect(fd, (const struct sockaddr *)&address.un, address.len) &&
			 errno == EPROTOTYPE;

	close(fd);
	return is_served;
}

static int remove_stale_file(const struct unix_address *address, const char *path)
{
	struct stat file;
	int rc;

	if (is_abstract(path) || lstat(path, &file))
		return 0;
	if (!S_ISSOCK(file.st_mode))
		return -ENOTSOCK;
	rc = check_abandoned(address);
	if (rc)
		return rc;
	return unlink(path) ? -errno : 0;
}

static int bind_path(int fd, const char *path)
{
	struct unix_address address;
	unsigned tries = 0;
	int rc = make_address(&address, path);

	if (rc)
		return rc;
	do {
		rc = remove_stale_file(&address, path);
		if (!rc && bind(fd, (const struct sockaddr *)&address.un, address.len))
			rc = -errno;
	} while (rc == -EADDRINUSE && patience_wait(&tries));
	return rc;
}

static int explain(const char *path, int rc, struct error *error)
{
	switch (-rc) {
	case EADDRINUSE:
		return error_set(error, rc,
				 "%s: already in use; stop the program that serves it, or choose "
				 "another name",
				 path);
	case ENOTSOCK:
		return error_set(error, rc,
				 "%s: exists and is not a socket; move it, or choose another path",
				 path);
	case ENAMETOOLONG:
		return error_set(
			error, rc,
			"%s: a socket's name holds at most %zu bytes; choose a shorter one", path,
			sizeof((struct sockaddr_un){ 0 }.sun_path) - 1);
	case ENOENT:
		return error_set(error, rc,
				 "%s: its folder does not exist; create it, or choose another path",
				 path);
	case EACCES:
	case EPERM:
	case EROFS:
		return error_set(error, rc, "%s: %s; choose a path that this user may write to",
				 path, strerror(-rc));
	default:
		return error_set(error, rc, "%s: cannot listen: %s", path, strerror(-rc));
	}
}

static bool owns_file(const struct unix_listener *listener)
{
	struct stat file;

	return listener->inode && lstat(listener->path, &file) == 0 &&
	       file.st_dev == listener->device && file.st_ino == listener->inode;
}

int unix_listener_set_access(const struct unix_listener *listener, int mode, int group,
			     struct error *error)
{
	const char *path = listener->path;

	if (!owns_file(listener))
		return error_set(
			error, -ESTALE,
			"%s: something has removed or replaced it; take it out of [listen] "
			"in one reload, and put it back in the next",
			path);
	if (group != -1 && lchown(path, (uid_t)-1, (gid_t)group))
		return error_set(error, -errno,
				 "%s: cannot give it to group %d: %s; choose a group that this "
				 "user is in",
				 path, group, strerror(errno));
	if (mode != -1 && fchmodat(AT_FDCWD, path, (mode_t)mode, AT_SYMLINK_NOFOLLOW))
		return error_set(error, -errno, "%s: cannot set mode %04o: %s", path,
				 (unsigned)mode, strerror(errno));
	return 0;
}

static int adopt_file(struct unix_listener *listener, int mode, int group, struct error *error)
{
	struct stat file;

	if (lstat(listener->path, &file))
		return explain(listener->path, -errno, error);
	if (!S_ISSOCK(file.st_mode))
		return explain(listener->path, -ENOTSOCK, error);
	listener->device = file.st_dev;
	listener->inode = file.st_ino;
	return unix_listener_set_access(listener, mode, group, error);
}

/* One whose file has been removed is of no use. */
static int take_inherited(const char *path)
{
	struct unix_address address;

	if (make_address(&address, path) || (!is_abstract(path) && !unix_path_is_served(path)))
		return -1;
	return inherit_take(SOCK_STREAM, &address.un, address.len);
}

static int start_listening(struct unix_listener *listener, bool is_bound, int mode, int group,
			   struct error *error)
{
	int rc = is_bound ? 0 : bind_path(listener->fd, listener->path);

	if (rc)
		return explain(listener->path, rc, error);
	if (!is_abstract(listener->path))
		rc = adopt_file(listener, mode, group, error);
	/* Nobody can connect before listen(), so the mode that bind() gave lets nobody in. */
	if (!rc && listen(listener->fd, INT_MAX))
		return explain(listener->path, -errno, error);
	return rc;
}

int unix_listener_open(struct unix_listener *listener, const char *path, int mode, int group,
		       struct error *error)
{
	int inherited = take_inherited(path), rc;

	*listener =
		(struct unix_listener){ .fd = inherited >= 0 ? inherited
							     : socket(AF_UNIX, UNIX_STREAM, 0) };
	if (listener->fd < 0)
		return explain(path, -errno, error);
	listener->path = path;
	rc = start_listening(listener, inherited >= 0, mode, group, error);
	if (rc)
		unix_listener_close(listener);
	return rc;
}

void unix_listener_close(struct unix_listener *listener)
{
	if (!listener->path)
		return;
	close(listener->fd);
	if (owns_file(listener) && !unix_path_is_served(listener->path))
		unlink(listener->path);
	*listener = (struct unix_listener){ .fd = -1 };
}
