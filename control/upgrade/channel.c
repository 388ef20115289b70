#include "control/upgrade/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

union rights {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

int channel_open(int ends[2], struct error *error)
{
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_set(error, -errno, "cannot make a pair of sockets: %m");
	return 0;
}

int channel_send(int channel, int fd, const char *format, ...)
{
	union rights rights = { .room = { 0 } };
	struct note note;
	struct iovec text = { note.word, 0 };
	struct msghdr message = { .msg_iov = &text, .msg_iovlen = 1 };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(note.word, sizeof(note.word), format, arguments);
	va_end(arguments);
	text.iov_len = strlen(note.word);
	if (fd >= 0) {
		rights.header.cmsg_len = CMSG_LEN(sizeof(fd));
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&rights.header), &fd, sizeof(fd));
		message.msg_control = &rights;
		message.msg_controllen = sizeof(rights);
	}
	return TEMP_FAILURE_RETRY(sendmsg(channel, &message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

/* With no room for descriptors, the kernel closes those that came. */
static int receive(int channel, struct note *note, size_t rights_room)
{
	union rights rights;
	struct msghdr message = { .msg_iov = &(struct iovec){ note->word, sizeof(note->word) - 1 },
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = rights_room };
	char *rest = note->word;
	ssize_t len;

	*note = (struct note){ .text = "", .fd = -1 };
	/* A peer that closed with notes unread is reported once, ahead of its last words. */
	do
		len = recvmsg(channel, &message, MSG_CMSG_CLOEXEC);
	while (len < 0 && (errno == EINTR || errno == ECONNRESET));
	if (len <= 0)
		return len ? -errno : -EPIPE;
	if (CMSG_FIRSTHDR(&message))
		memcpy(&note->fd, CMSG_DATA(&rights.header), sizeof(note->fd));
	strsep(&rest, " ");
	if (rest)
		note->text = rest;
	return 0;
}

int channel_receive(int channel, struct note *note)
{
	return receive(channel, note, CMSG_LEN(sizeof(note->fd)));
}

int channel_receive_text(int channel, struct note *note)
{
	return receive(channel, note, 0);
}

bool channel_is_ready(int channel)
{
	return poll(&(struct pollfd){ .fd = channel, .events = POLLIN }, 1, 0) > 0;
}

void channel_keep_only(int channel)
{
	dup2(channel, CHANNEL_FD);
	fcntl(CHANNEL_FD, F_SETFD, 0);
	closefrom(CHANNEL_FD + 1);
}

int channel_inherit(const char *variable)
{
	if (!getenv(variable))
		return -1;
	unsetenv(variable);
	return fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC) ? -1 : CHANNEL_FD;
}
