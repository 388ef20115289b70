#include "client/command/channel.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/command/dial.h"
#include "client/command/interrupt.h"

/* A handshake takes three round trips. */
#define WAITS_PER_HANDSHAKE 3

static ssize_t receive_bare(struct channel *channel, uint8_t *buffer, size_t size,
			    uint64_t deadline_ns)
{
	struct pollfd in = { .fd = channel->fd, .events = POLLIN };
	ssize_t got;

	if (!interrupt_poll(&in, 1, deadline_ns))
		return interrupt_came() ? -EINTR : -ETIMEDOUT;
	got = recv(channel->fd, buffer, size, 0);
	if (got < 0)
		return -errno;
	return got == 0 && channel->is_stream ? -ECONNRESET : got;
}

static int feed_tunnel(struct channel *channel, uint64_t deadline_ns)
{
	ssize_t got =
		receive_bare(channel, channel->datagram, sizeof(channel->datagram), deadline_ns);

	channel->tunnel.pipe.input = bytes_of(channel->datagram, (size_t)MAX(got, 0));
	return (int)MIN(got, 0);
}

static void send_for_tunnel(struct dtls_pipe *pipe, struct bytes datagram)
{
	send(container_of(pipe, struct channel, tunnel.pipe)->fd, datagram.data, datagram.len, 0);
}

static int shake_hands(struct channel *channel, uint64_t deadline_ns, struct error *error)
{
	struct dtls_pipe *pipe = &channel->tunnel.pipe;
	enum dtls_step step;

	pipe->send = send_for_tunnel;
	for (step = tunnel_begin(&channel->tunnel); step == DTLS_WAITING;
	     step = dtls_pipe_shake_hands(pipe)) {
		uint64_t now_ns = clock_now_ns();
		int failure;

		if (now_ns >= deadline_ns)
			return error_set(error, -ETIMEDOUT,
					 "no handshake; check that yodeld runs, with a dtls:// "
					 "listener at this URL");
		failure = feed_tunnel(
			channel, now_ns + MIN(dtls_pipe_repeat_in_ns(pipe), deadline_ns - now_ns));
		if (failure && failure != -ETIMEDOUT)
			return error_set(error, failure, "%s", dial_failure_text(-failure).text);
	}
	if (step == DTLS_DONE)
		return 0;
	tunnel_explain(&channel->tunnel, error);
	return -EPROTO;
}

int channel_open(struct channel *channel, const struct call *call, struct error *error)
{
	struct url url;
	int failure = url_resolve(&url, call->url, error);

	if (failure)
		return failure;
	if (url.scheme == URL_DTLS && call->size_bytes > DTLS_PAYLOAD_MAX)
		return error_set(error, -EINVAL, "with DTLS, --size is at most %d",
				 DTLS_PAYLOAD_MAX);
	failure = tunnel_init(&channel->tunnel, &url, &call->dtls, error);
	if (failure)
		return failure;
	channel->is_stream = !url_is_datagram(url.scheme);
	channel->fd = dial(&url, call->wait_ns, error);
	if (channel->fd < 0) {
		tunnel_destroy(&channel->tunnel);
		return channel->fd;
	}
	if (channel->tunnel.context)
		failure = shake_hands(channel, clock_now_ns() + WAITS_PER_HANDSHAKE * call->wait_ns,
				      error);
	if (failure)
		channel_close(channel);
	return failure;
}

void channel_close(struct channel *channel)
{
	tunnel_destroy(&channel->tunnel);
	close(channel->fd);
}

int channel_send(struct channel *channel, struct bytes bytes)
{
	if (channel->tunnel.context)
		return dtls_pipe_write(&channel->tunnel.pipe, bytes, bytes_of(NULL, 0)) ? 0
											: -EPIPE;
	return send(channel->fd, bytes.data, bytes.len, 0) < 0 ? -errno : 0;
}

ssize_t channel_receive(struct channel *channel, uint8_t *buffer, size_t size, uint64_t deadline_ns)
{
	uint8_t opened[DTLS_PAYLOAD_MAX];
	struct bytes payload;
	enum dtls_step step;

	if (!channel->tunnel.context)
		return receive_bare(channel, buffer, size, deadline_ns);
	while ((step = dtls_pipe_read(&channel->tunnel.pipe, opened, &payload)) == DTLS_WAITING) {
		int failure = feed_tunnel(channel, deadline_ns);

		if (failure)
			return failure;
	}
	if (step != DTLS_DONE)
		return -ECONNRESET;
	payload.len = MIN(payload.len, size);
	return bytes_copy(buffer, payload) - buffer;
}
