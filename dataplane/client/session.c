/* A client's life: its states from the first attempt to the close, and the timers that move them.
 */
#include <errno.h>
#include <stdlib.h>

#include "client/parts.h"
#include "proto/datagram/wire_session.h"

#define DEFAULT_QUEUE_BYTES MIB
#define DEFAULT_CONNECT_TIMEOUT_MS 3000
#define DEFAULT_KEEP_ALIVE_MS 2000

#define BACK_OFF_MIN_NS (100 * NS_PER_MS)
#define BACK_OFF_DOUBLINGS 6
/* A session that ends sooner than this does not reset the back-off. */
#define LASTING_SESSION_NS (5 * NS_PER_S)
/* An unanswered keep-alive is repeated this often in each interval, to get through heavy loss. */
#define PINGS_PER_INTERVAL 4
/* Long enough for a server that has the session to answer a ping. */
#define DOUBT_NS NS_PER_S
#define KNOWN_FLAGS (YODEL_OPEN_FEC | YODEL_OPEN_INSECURE)

_Static_assert(YODEL_DATAGRAM_MAX == WIRE_DATAGRAM_MAX, "callers size their buffers by it");

static int check_options(const struct yodel_options *options, struct error *error)
{
	if (options->flags & ~KNOWN_FLAGS)
		return error_set(error, -ENOTSUP, "this libyodel does not know the flags %#x",
				 options->flags & ~KNOWN_FLAGS);
	if (options->name && (!options->name[0] || strlen(options->name) > CLIENT_NAME_MAX))
		return error_set(error, -EINVAL, "a name is 1 to %d bytes", CLIENT_NAME_MAX);
	if (options->datagram_bytes && (options->datagram_bytes < WIRE_DATAGRAM_MIN ||
					options->datagram_bytes > WIRE_DATAGRAM_MAX))
		return error_set(error, -EINVAL, "a datagram is %d to %d bytes", WIRE_DATAGRAM_MIN,
				 WIRE_DATAGRAM_MAX);
	return options->token ? request_check_token(options, options->token, error) : 0;
}

int client_init(struct client *client, const struct client_ops *ops,
		const struct yodel_options *options, struct error *error)
{
	int failure = check_options(options, error);

	if (failure)
		return failure;
	*client = (struct client){ .ops = ops, .options = *options };
	client->options.name = client->name;
	if (options->name)
		copy_text(client->name, sizeof(client->name), bytes_of_text(options->name));
	client->options.token = client->token;
	if (options->token)
		copy_text(client->token, sizeof(client->token), bytes_of_text(options->token));
	if (!options->queue_bytes)
		client->options.queue_bytes = DEFAULT_QUEUE_BYTES;
	if (!options->connect_timeout_ms)
		client->options.connect_timeout_ms = DEFAULT_CONNECT_TIMEOUT_MS;
	if (!options->keep_alive_ms)
		client->options.keep_alive_ms = DEFAULT_KEEP_ALIVE_MS;
	list_init(&client->unsent);
	list_init(&client->unanswered);
	list_init(&client->loose);
	list_init(&client->subscriptions);
	return 0;
}

void client_send(struct client *client, const struct writer *out)
{
	client->ops->send(client, writer_bytes(out), bytes_of(NULL, 0));
}

/* Half of it is random, so that the clients of a restarted server do not all come back at once. */
static uint64_t back_off_ns(struct client *client)
{
	uint64_t half_ns = (BACK_OFF_MIN_NS << MIN(client->failures, BACK_OFF_DOUBLINGS)) / 2;
	uint64_t chance;

	client->ops->random(client, &chance, sizeof(chance));
	client->failures++;
	return half_ns + chance % half_ns;
}

/* Ends the session or the attempt, and settles all that depended on it. */
static void end(struct client *client, struct cause cause, bool try_again)
{
	struct yodel_event event = { .type = try_again ? YODEL_DISCONNECTED : YODEL_CLOSED };

	if (client->state == CLIENT_CONNECTED) {
		link_release(&client->link);
		if (client->now_ns - client->began_ns >= LASTING_SESSION_NS)
			client->failures = 0;
	}
	client->state = try_again ? CLIENT_WAITING : CLIENT_CLOSED;
	client->fault.reason = YODEL_REASON_NONE;
	if (try_again) {
		client->retry_ns = client->now_ns + back_off_ns(client);
		subscriptions_requeue(client);
		requests_abandon_sent(client, &cause);
	} else {
		subscriptions_free(client);
		requests_abandon_sent(client, &cause);
		requests_refuse_unsent(client, &cause);
	}
	if (cause.reason != YODEL_REASON_CANCELLED)
		client_emit_cause(client, &event, &cause);
}

/* Ends it from this side. If the server misses the word, its own timeout does the same. */
static void hang_up(struct client *client, struct cause cause, bool try_again)
{
	uint8_t datagram[WIRE_DATAGRAM_MIN];
	struct writer out = writer_over(datagram, sizeof(datagram));

	if (client->state == CLIENT_CONNECTED || client->state == CLIENT_AWAITING_WELCOME) {
		wire_put_close(&out, &client->id, false,
			       &(struct wire_close){ .reason = WIRE_CLOSE_REQUESTED });
		client_send(client, &out);
	}
	end(client, cause, try_again);
}

void client_close(struct client *client)
{
	if (client->state != CLIENT_CLOSED)
		hang_up(client, cause_of(YODEL_REASON_CANCELLED, "the client was closed"), false);
}

static bool is_shaking_hands(const struct client *client)
{
	return client->state == CLIENT_AWAITING_COOKIE || client->state == CLIENT_AWAITING_WELCOME;
}

static void take_close(struct client *client, struct bytes body)
{
	struct wire_close close;

	if (wire_parse_close(body, &close))
		end(client,
		    cause_from_server(YODEL_REASON_CLOSE_REQUESTED + close.reason, close.text),
		    close.try_again);
}

/* The server has seen the session come from a new address, and wants to know that it is ours. */
static void answer_challenge(struct client *client, struct bytes token)
{
	uint8_t datagram[WIRE_HEADER_BYTES + WIRE_TOKEN_BYTES];
	struct writer out = writer_over(datagram, sizeof(datagram));

	wire_put_packet(&out,
			&(struct wire_packet){ .type = WIRE_PROOF,
					       .id = client->id,
					       .body = bytes_of(token.data, WIRE_TOKEN_BYTES) });
	client_send(client, &out);
}

static void take_session_packet(struct client *client, const struct wire_packet *packet)
{
	if (packet->type == WIRE_CHALLENGE)
		answer_challenge(client, packet->body);
	else if (!link_receive(&client->link, packet, client->now_ns))
		client->fault = cause_of(YODEL_REASON_NO_MEMORY, "the client is out of memory");
}

static struct cause unknown_session(void)
{
	return cause_of(YODEL_REASON_RESET, "the server does not know the session");
}

static void take_packet(struct client *client, const struct wire_packet *packet)
{
	client->heard_ns = client->now_ns;
	if (packet->type == WIRE_COOKIE)
		handshake_take_cookie(client, packet->body);
	else if (packet->type == WIRE_WELCOME)
		handshake_take_welcome(client, packet->body);
	else if (packet->type == WIRE_CLOSE)
		take_close(client, packet->body);
	else if (packet->type == WIRE_RESET)
		end(client, unknown_session(), true);
	else if (client->state == CLIENT_CONNECTED)
		take_session_packet(client, packet);
}

static void act_on_fault(struct client *client)
{
	if (client->fault.reason)
		hang_up(client, client->fault, true);
}

void client_receive(struct client *client, struct bytes datagram, uint64_t now_ns)
{
	struct wire_packet packet;
	enum wire_fault fault = wire_parse(datagram, &packet);

	client->now_ns = now_ns;
	if (client->state == CLIENT_WAITING || client->state == CLIENT_CLOSED ||
	    !packet.from_server || !wire_id_equal(&packet.id, &client->id))
		return;
	if (fault == WIRE_OK)
		take_packet(client, &packet);
	else if (fault == WIRE_OTHER_VERSION && packet.type == WIRE_VERSION)
		end(client,
		    cause_of(YODEL_REASON_VERSION,
			     "the server does not speak version %d of the protocol; upgrade the "
			     "client",
			     WIRE_PROTOCOL_VERSION),
		    false);
	act_on_fault(client);
}

void client_unreachable(struct client *client, int number, uint64_t now_ns)
{
	const char *text = number == ECONNREFUSED ? "nothing is listening there" : strerror(number);

	client->now_ns = now_ns;
	if (is_shaking_hands(client))
		end(client, cause_of(YODEL_REASON_UNREACHABLE, "%s", text), true);
}

void client_hurry(struct client *client)
{
	if (is_shaking_hands(client))
		client->retry_ns = 0;
}

void client_lose_path(struct client *client, struct cause cause, bool try_again, uint64_t now_ns)
{
	client->now_ns = now_ns;
	if (is_shaking_hands(client) || client->state == CLIENT_CONNECTED)
		end(client, cause, try_again);
}

void client_doubt(struct client *client, uint64_t now_ns)
{
	if (client->state != CLIENT_CONNECTED)
		return;
	if (client->doubted_ns < client->heard_ns) {
		client->doubted_ns = now_ns;
		link_ping(&client->link);
	} else if (now_ns - client->doubted_ns >= DOUBT_NS) {
		client_lose_path(client, unknown_session(), true, now_ns);
	}
}

static uint64_t expiry_ns(const struct client *client)
{
	if (client->state == CLIENT_CONNECTED)
		return client->heard_ns + client->timeout_ns;
	return client->began_ns + client->options.connect_timeout_ms * NS_PER_MS;
}

/* Each side has to hear from the other, and loose traffic is heard in one direction only. */
static uint64_t ping_due_ns(const struct client *client)
{
	uint64_t interval_ns =
		MIN(client->options.keep_alive_ms * NS_PER_MS, client->timeout_ns / 4);

	return MAX(MIN(client->heard_ns, client->sent_ns) + interval_ns,
		   client->pinged_ns + interval_ns / PINGS_PER_INTERVAL);
}

static void advance_session(struct client *client)
{
	if (client->has_resumed) {
		client->has_resumed = false;
		link_resume(&client->link);
	}
	link_repair(&client->link, client->now_ns);
	requests_send(client);
	if (client->now_ns >= ping_due_ns(client)) {
		link_ping(&client->link);
		client->pinged_ns = client->now_ns;
	}
	link_flush(&client->link);
	act_on_fault(client);
}

void client_advance(struct client *client, uint64_t now_ns)
{
	client->now_ns = now_ns;
	if (client->state == CLIENT_CLOSED)
		return;
	if (client->state == CLIENT_WAITING) {
		if (now_ns >= client->retry_ns)
			handshake_begin(client);
	} else if (now_ns >= expiry_ns(client)) {
		hang_up(client, cause_of(YODEL_REASON_TIMEOUT, "the server does not answer"), true);
	} else if (client->state == CLIENT_CONNECTED) {
		advance_session(client);
	} else if (now_ns >= client->retry_ns) {
		handshake_send(client);
	}
}

static uint64_t session_deadline_ns(const struct client *client)
{
	uint64_t due_ns = link_deadline_ns(&client->link, requests_can_go(client));

	if (client->has_resumed)
		return 0;
	if (!list_is_empty(&client->loose))
		due_ns = MIN(due_ns, client->link.congestion.pace_ns);
	return MIN(due_ns, ping_due_ns(client));
}

uint64_t client_deadline_ns(const struct client *client)
{
	uint64_t due_ns;

	if (client->state == CLIENT_CLOSED)
		return NEVER;
	if (client->state == CLIENT_WAITING)
		return client->retry_ns;
	due_ns = is_shaking_hands(client) ? client->retry_ns : session_deadline_ns(client);
	return MIN(due_ns, expiry_ns(client));
}

void client_set_paused(struct client *client, bool is_paused)
{
	client->has_resumed |= client->is_paused && !is_paused;
	client->is_paused = is_paused;
}
