#include "control/rpc/access.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static bool has_supplementary_group(int fd, gid_t group)
{
	socklen_t size = 0;
	bool found = false;
	gid_t *groups;

	/* With no room, this fails and gives the size, unless the peer has no such groups. */
	if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
		return false;
	groups = malloc(size);
	if (groups && getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0)
		for (size_t i = 0; i < size / sizeof(*groups); i++)
			found |= groups[i] == group;
	free(groups);
	return found;
}

int access_check(int fd, int group, struct error *error)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return error_set(error, -errno, "cannot tell who is asking: %m");
	if (peer.uid == 0 || peer.uid == geteuid())
		return 0;
	if (group >= 0 && (peer.gid == (gid_t)group || has_supplementary_group(fd, (gid_t)group)))
		return 0;
	return error_set(error, -EACCES,
			 "permission denied to user %u; be root, the daemon's user, or a member of "
			 "server.control_group",
			 peer.uid);
}
