/* Listening sockets. All are non-blocking and close on exec. An open takes any that are inherited.
 *
 * Threading: the control thread opens them, and closes them once no worker uses them.
 */
#pragma once

#include <sys/types.h>

#include "core/listener.h"
#include "core/settings.h"

struct unix_listener {
	int fd;
	const char *path; /* borrowed */
	dev_t device; /* with `inode`, tells our file from one that has since taken its name */
	ino_t inode;
};

/* Listens on a file, or on an abstract @name. A socket file that nobody answers on is replaced;
 * any other file is left alone. `mode` and `group` are the file's before any client can connect,
 * and -1 leaves one as created. An error starts with the path; -EADDRINUSE means it is served. */
int unix_listener_open(struct unix_listener *listener, const char *path, int mode, int group,
		       struct error *error);
/* Changes the file's permissions and group; -1 leaves one as it is. */
int unix_listener_set_access(const struct unix_listener *listener, int mode, int group,
			     struct error *error);
/* Removes the file too, if it is still ours and no other process has the socket. */
void unix_listener_close(struct unix_listener *listener);
/* Whether some process has a socket open on this file. No client appears there. */
bool unix_path_is_served(const char *path);

/* One listener's sockets. */
struct listen_sockets {
	int fds[WORKERS_MAX]; /* for each worker; on a Unix listener they are all the same */
	unsigned count;
	struct unix_listener shared; /* its path is NULL for TCP and UDP */
};

/* Never shares the address with another process: it waits a moment for one that has just ended,
 * and then fails with -EADDRINUSE. An error starts with the listener's URL or path, and leaves
 * nothing open. */
int listen_open(struct listen_sockets *sockets, const struct listener *listener, unsigned workers,
		struct error *error);
/* The same, for an address that overlaps those of our own sockets, which are about to close. Offer
 * each of them first. The kernel allows it only to the user who opened them. */
int listen_open_beside(struct listen_sockets *sockets, const struct listener *listener,
		       unsigned workers, struct error *error);
void listen_offer_port(const struct listen_sockets *sockets);
/* Harmless on zeroed sockets, and after a failed listen_open(). */
void listen_close(struct listen_sockets *sockets);
