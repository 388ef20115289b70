#include "tests/bench/raw/memif_control.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/escape.h"
#include "client/command/interrupt.h"
#include "client/url.h"

#define PROTOCOL_VERSION 0x0200
#define RING_LEADS_TO_SERVER 1
#define PACKED __attribute__((packed))

enum message_type {
	MESSAGE_ACK = 1,
	MESSAGE_HELLO,
	MESSAGE_INIT,
	MESSAGE_ADD_REGION,
	MESSAGE_ADD_RING,
	MESSAGE_CONNECT,
	MESSAGE_CONNECTED,
	MESSAGE_DISCONNECT,
};

/* In host order. What is left out is zero: interface 0, Ethernet, and no secret. */
struct message {
	uint16_t type;
	union {
		uint8_t body[126];
		uint16_t version;
		struct {
			uint16_t index;
			uint64_t bytes;
		} PACKED region;
		struct {
			uint16_t flags, index, region;
			uint32_t offset;
			uint8_t slot_bits;
		} PACKED ring;
		struct {
			uint32_t code;
			char reason[96];
		} PACKED disconnect;
	};
} PACKED;

struct channel {
	int fd;
	uint64_t deadline_ns;
	struct error *error;
};

static int await_message(const struct channel *channel, enum message_type type)
{
	struct pollfd server = { .fd = channel->fd, .events = POLLIN };
	struct message message = { 0 };
	struct bytes reason;

	if (!interrupt_poll(&server, 1, channel->deadline_ns))
		return error_set(channel->error, -ETIMEDOUT, "the server does not answer");
	if (recv(channel->fd, &message, sizeof(message), 0) > 0 && message.type == type)
		return 0;
	reason = bytes_of(message.disconnect.reason,
			  strnlen(message.disconnect.reason, sizeof(message.disconnect.reason)));
	if (message.type == MESSAGE_DISCONNECT && escape_is_plain(reason))
		return error_set(channel->error, -ECONNREFUSED, "the server refused: %.*s",
				 (int)reason.len, reason.data);
	return error_set(channel->error, -EPROTO,
			 "the server hung up, or is not memif's; it takes one client at a time");
}

/* Sends a message, with a descriptor unless that is -1, and awaits its answer. */
static int request(const struct channel *channel, struct message message, int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fd))];
	} control = { .bytes = { 0 } };
	const struct msghdr envelope = {
		.msg_iov = &(struct iovec){ &message, sizeof(message) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = fd < 0 ? 0 : sizeof(control),
	};

	control.header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(fd)),
					   .cmsg_level = SOL_SOCKET,
					   .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	if (sendmsg(channel->fd, &envelope, 0) < 0)
		return error_set(channel->error, -errno, "%s", strerror(errno));
	return await_message(channel,
			     message.type == MESSAGE_CONNECT ? MESSAGE_CONNECTED : MESSAGE_ACK);
}

/* A ring must come with a descriptor for interrupts, though both sides poll. */
static int add_ring(const struct channel *channel, uint16_t flags, uint32_t offset, uint8_t bits)
{
	struct message message = { .type = MESSAGE_ADD_RING, .body = { 0 } };
	int fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	int failure;

	if (fd < 0)
		return error_set(channel->error, -errno, "eventfd: %s", strerror(errno));
	message.ring.flags = flags;
	message.ring.offset = offset;
	message.ring.slot_bits = bits;
	failure = request(channel, message, fd);
	close(fd);
	return failure;
}

static int shake_hands(const struct channel *channel, const struct memif_offer *offer)
{
	struct message init = { .type = MESSAGE_INIT, .body = { 0 } };
	struct message region = { .type = MESSAGE_ADD_REGION, .body = { 0 } };

	init.version = PROTOCOL_VERSION;
	region.region.bytes = offer->memory_bytes;
	return await_message(channel, MESSAGE_HELLO) ?:
		request(channel, init, -1) ?:
		request(channel, region, offer->memory_fd) ?:
		add_ring(channel, RING_LEADS_TO_SERVER, offer->to_server_at, offer->slot_bits) ?:
		add_ring(channel, 0, offer->from_server_at, offer->slot_bits) ?:
		request(channel, (struct message){ .type = MESSAGE_CONNECT }, -1);
}

static int dial_server(int fd, const char *name, struct error *error)
{
	char text[PATH_MAX];
	struct url url;
	int failure;

	snprintf(text, sizeof(text), "unix:%s", name);
	failure = url_resolve(&url, text, error);
	if (!failure && connect(fd, &url.addresses[0].ip.any, url.addresses[0].len))
		return error_set(error, -errno,
				 "%s; start a memif server there, and write @NAME if its socket is "
				 "abstract",
				 strerror(errno));
	return failure;
}

int memif_connect(const char *name, const struct memif_offer *offer, uint64_t timeout_ns,
		  struct error *error)
{
	const struct channel channel = { .fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0),
					 .deadline_ns = clock_now_ns() + timeout_ns,
					 .error = error };
	int failure;

	if (channel.fd < 0)
		return error_set(error, -errno, "cannot open a socket: %s", strerror(errno));
	failure = dial_server(channel.fd, name, error) ?: shake_hands(&channel, offer);
	if (!failure)
		return channel.fd;
	close(channel.fd);
	return error_set(error, failure, "%s: %s", name, error->text);
}
