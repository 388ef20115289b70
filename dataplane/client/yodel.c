/* The public interface: a state machine, its socket, and the real clock. */
#include "client/yodel.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "client/socket.h"

/* With SOCKET_BURST, a whole window: enough to catch up, and little enough not to hog the loop. */
#define BURSTS_PER_CALL (WIRE_WINDOW / SOCKET_BURST)

struct yodel {
	struct client client;
	struct client_socket socket;
};

static void send_datagram(struct client *client, struct bytes head, struct bytes body)
{
	struct client_socket *socket = &container_of(client, struct yodel, client)->socket;

	if (client->state == CLIENT_AWAITING_COOKIE)
		client_socket_probe(socket, client, head);
	else
		client_socket_send(socket, head, body);
}

static void fill_random(struct client *client UNUSED, void *bytes, size_t len)
{
	arc4random_buf(bytes, len);
}

static const struct client_ops client_ops = { .send = send_datagram, .random = fill_random };

/* Copies the caller's options, from whichever version of the header, over a zeroed `ours`. */
static int copy_options(void *ours, size_t our_size, const void *theirs)
{
	size_t their_size = theirs ? *(const size_t *)theirs : 0;

	if (theirs && their_size < sizeof(their_size))
		return -EINVAL;
	for (size_t i = our_size; i < their_size; i++) {
		if (((const uint8_t *)theirs)[i])
			return -ENOTSUP;
	}
	bytes_copy(ours, bytes_of(theirs, MIN(our_size, their_size)));
	return 0;
}

const char *yodel_version(void)
{
	return YODEL_VERSION;
}

char *yodel_position_format(struct yodel_position position, char text[YODEL_POSITION_TEXT_SIZE])
{
	snprintf(text, YODEL_POSITION_TEXT_SIZE, "%s",
		 position_text(position_from_public(position)).text);
	return text;
}

int yodel_position_parse(const char *text, struct yodel_position *position)
{
	struct position parsed;

	if (position_parse(bytes_of_text(text), &parsed))
		return -EINVAL;
	*position = position_to_public(parsed);
	return 0;
}

static int set_up(struct yodel *yodel, const char *url, const struct yodel_options *theirs,
		  struct error *error)
{
	struct yodel_options options = { 0 };
	int failure = copy_options(&options, sizeof(options), theirs);

	if (failure)
		return error_set(error, failure, "the options %s",
				 failure == -EINVAL ? "have no size" : "need a later libyodel");
	if (!yodel)
		return error_set(error, -ENOMEM, "out of memory");
	failure = client_socket_open(&yodel->socket, url, &options, error);
	if (failure)
		return error_set(error, failure, "%s: %s", url, error->text);
	if (yodel->socket.tunnel.context && options.datagram_bytes)
		options.datagram_bytes -= DTLS_OVERHEAD_BYTES;
	failure = client_init(&yodel->client, &client_ops, &options, error);
	if (failure)
		client_socket_close(&yodel->socket);
	return failure;
}

struct yodel *yodel_open(const char *url, const struct yodel_options *options, char *error,
			 size_t error_size)
{
	struct yodel *yodel = calloc(1, sizeof(*yodel));
	struct error cause;
	int failure = set_up(yodel, url, options, &cause);

	if (!failure)
		return yodel;
	snprintf(error, error_size, "%s", cause.text);
	free(yodel);
	errno = -failure;
	return NULL;
}

void yodel_close(struct yodel *yodel)
{
	if (!yodel)
		return;
	client_close(&yodel->client);
	client_socket_close(&yodel->socket);
	explicit_bzero(yodel->client.token, sizeof(yodel->client.token));
	free(yodel);
}

int yodel_fd(const struct yodel *yodel)
{
	return yodel->socket.fd;
}

int64_t yodel_timeout_ns(const struct yodel *yodel)
{
	uint64_t due_ns = client_deadline_ns(&yodel->client);
	uint64_t now_ns = clock_now_ns();

	if (due_ns == NEVER)
		return -1;
	if (due_ns <= now_ns || yodel->socket.has_more || yodel->socket.failure)
		return 0;
	return (int64_t)(due_ns - now_ns);
}

int yodel_timeout_ms(const struct yodel *yodel)
{
	int64_t ns = yodel_timeout_ns(yodel);

	return ns < 0 ? -1 : (int)MIN(howmany((uint64_t)ns, NS_PER_MS), INT_MAX);
}

int yodel_process(struct yodel *yodel)
{
	for (unsigned burst = 0; burst < BURSTS_PER_CALL; burst++) {
		client_socket_receive(&yodel->socket, &yodel->client);
		client_advance(&yodel->client, clock_now_ns());
		if (!yodel->socket.has_more)
			break;
	}
	return yodel->client.state == CLIENT_CLOSED ? -ESHUTDOWN : 0;
}

void yodel_pause(struct yodel *yodel)
{
	client_set_paused(&yodel->client, true);
}

void yodel_resume(struct yodel *yodel)
{
	client_set_paused(&yodel->client, false);
}

int yodel_join(struct yodel *yodel, const char *room, const struct yodel_join_options *options)
{
	struct yodel_join_options whole = { 0 };
	int failure = copy_options(&whole, sizeof(whole), options);

	return failure ? failure : client_join(&yodel->client, room, &whole);
}

int yodel_leave(struct yodel *yodel, const char *room, uint64_t flags)
{
	return client_leave(&yodel->client, room, flags);
}

int yodel_publish(struct yodel *yodel, const char *room, const void *message, size_t len,
		  uint64_t tag, const struct yodel_publish_options *options)
{
	struct yodel_publish_options whole = { 0 };
	int failure = copy_options(&whole, sizeof(whole), options);

	return failure ? failure
		       : client_publish(&yodel->client, room, bytes_of(message, len), tag, &whole);
}

int yodel_who(struct yodel *yodel, const char *room, uint64_t tag)
{
	return client_query(&yodel->client, WIRE_WHO, room, tag);
}

int yodel_get_last(struct yodel *yodel, const char *room, uint64_t tag)
{
	return client_query(&yodel->client, WIRE_GET_LAST, room, tag);
}

int yodel_clear_last(struct yodel *yodel, const char *room, uint64_t tag)
{
	return client_query(&yodel->client, WIRE_CLEAR_LAST, room, tag);
}

int yodel_set_token(struct yodel *yodel, const char *token, uint64_t tag)
{
	return client_set_token(&yodel->client, token, tag);
}

size_t yodel_queued_bytes(const struct yodel *yodel)
{
	return yodel->client.queued_bytes;
}
