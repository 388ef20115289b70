#include "control/yodelctl/peer.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* SO_PEERCRED would name whoever began to listen, which an upgrade may since have replaced. The
 * kernel signs an answer with its real sender. */
static int ask(int fd, pid_t *pid)
{
	static const char request[] = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"status\"}\n";
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
	struct msghdr answer = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
				 .msg_iovlen = 1,
				 .msg_control = control,
				 .msg_controllen = sizeof(control) };
	struct ucred sender;

	if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) ||
	    send(fd, request, strlen(request), MSG_NOSIGNAL) < 0 || recvmsg(fd, &answer, 0) < 0)
		return -errno;
	if (!CMSG_FIRSTHDR(&answer))
		return -ECONNRESET;
	memcpy(&sender, CMSG_DATA(CMSG_FIRSTHDR(&answer)), sizeof(sender));
	*pid = sender.pid;
	return 0;
}

static int reach(int fd, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t len = strnlen(path, sizeof(address.sun_path)), skipped = *path == '@';

	memcpy(address.sun_path + skipped, path + skipped, len - skipped);
	len += offsetof(struct sockaddr_un, sun_path);
	return connect(fd, (struct sockaddr *)&address, (socklen_t)len) ? -errno : 0;
}

int peer_find(const char *path, pid_t *pid, struct error *error)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int result = fd < 0 ? -errno : reach(fd, path);

	if (!result)
		result = ask(fd, pid);
	if (fd >= 0)
		close(fd);
	if (result)
		return error_set(error, result, "%.200s: cannot tell which process answers: %s",
				 path, strerror(-result));
	if (!*pid)
		return error_set(
			error, -ESRCH,
			"yodeld is outside this pid namespace; run this on the host, or in "
			"yodeld's namespace");
	return 0;
}
