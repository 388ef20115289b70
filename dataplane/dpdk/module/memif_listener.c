#include "dpdk/module/memif_listener.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

static int option_of(int fd, int name)
{
	socklen_t len = sizeof(int);
	int value;

	return getsockopt(fd, SOL_SOCKET, name, &value, &len) ? 0 : value;
}

/* DPDK still has a callback under the number, and would confuse a later descriptor with it. */
static void plug(int fd)
{
	int silent = eventfd(0, EFD_CLOEXEC);

	dup3(silent, fd, O_CLOEXEC);
	close(silent);
}

/* Nothing else in yodeld listens for sequenced packets. */
void memif_listener_release(void)
{
	DIR *folder = opendir("/proc/self/fd");

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (option_of(fd, SO_TYPE) == SOCK_SEQPACKET && option_of(fd, SO_ACCEPTCONN))
			plug(fd);
	}
	closedir(folder);
}
