/* Records that carry no data, on a socket whose keys the kernel has. Their type travels beside
 * them, as a control message. */
#include <errno.h>
#include <limits.h>
#include <linux/tls.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "tls/link_parts.h"

struct typed_record {
	struct msghdr header;
	struct iovec vector;
	_Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(uint8_t))];
};

/* Returns its control message. */
static struct cmsghdr *typed_record_init(struct typed_record *record, void *data, size_t len)
{
	*record = (struct typed_record){
		.header = { .msg_iov = &record->vector,
			    .msg_iovlen = 1,
			    .msg_control = record->control,
			    .msg_controllen = sizeof(record->control) },
		.vector = { data, len },
	};
	return (struct cmsghdr *)(void *)record->control;
}

void offload_queue_alert(struct tls_link *link, const uint8_t *alert)
{
	memcpy(link->offload.alert, alert, sizeof(link->offload.alert));
	link->stream->layer_has_output = true;
}

/* The kernel accepts a record that TCP has no room for, and loses it at a shutdown or a close. So
 * the last one waits for enough room to take any such record along. */
static bool has_room(int fd)
{
	setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){ INT_MAX }, sizeof(int));
	return poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, 0) > 0;
}

/* Any other failure means that the peer has gone, which a receive will find. */
bool tls_kernel_send_alert(struct tls_link *link, int fd)
{
	const struct session *session = link_session(link);
	uint8_t *alert = link->offload.alert;
	struct typed_record record;
	struct cmsghdr *type = typed_record_init(&record, alert, sizeof(link->offload.alert));

	if (!alert[0] || session->state != SESSION_CLOSING || session->output.first)
		return true;
	type->cmsg_len = CMSG_LEN(sizeof(uint8_t));
	type->cmsg_level = SOL_TLS;
	type->cmsg_type = TLS_SET_RECORD_TYPE;
	*CMSG_DATA(type) = SSL3_RT_ALERT;
	if (!has_room(fd) ||
	    (sendmsg(fd, &record.header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 && errno == EAGAIN))
		return false;
	alert[0] = 0;
	link->stream->layer_has_output = false;
	return true;
}

/* In TLS 1.2 all that can come is an alert, or an attempt to renegotiate. */
static void obey(struct tls_link *link, uint8_t type, struct bytes content)
{
	bool is_alert = type == SSL3_RT_ALERT && content.len == sizeof(link->offload.alert);

	if (link_session(link)->state != SESSION_OPEN)
		return;
	if (is_alert && content.data[1] == SSL_AD_CLOSE_NOTIFY) {
		stream_ended(link->stream);
		return;
	}
	link_count(link, tls_errors, 1);
	if (is_alert)
		link_end(link);
	session_close(link_session(link), CLOSE_PROTOCOL);
}

/* A plain receive fails with EIO at such a record, and leaves it to be fetched. */
bool tls_kernel_recover(struct tls_link *link, int fd, int failure)
{
	uint8_t *content = link->worker->opened;
	struct typed_record record;
	struct cmsghdr *type = typed_record_init(&record, content, RECORD_DATA_MAX);
	ssize_t len;

	link_count(link, tls_errors,
		   failure == -EBADMSG || failure == -EMSGSIZE || failure == -EINVAL);
	if (failure != -EIO || (len = recvmsg(fd, &record.header, MSG_DONTWAIT)) < 0)
		return false;
	obey(link, *CMSG_DATA(type), bytes_of(content, (size_t)len));
	return true;
}
