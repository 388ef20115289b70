/* Handshakes, a few in each turn. One costs as much as some thousands of messages, so a storm of
 * them waits in a queue, where a client holds no more than the bytes that it sent. */
#include <openssl/err.h>

#include "tls/credentials.h"
#include "tls/link_parts.h"

/* About what OpenSSL allocates for a handshake, beyond what an established connection keeps. */
#define HANDSHAKE_BYTES (48 * KIB)
/* With more than this waiting for its turn, a client is not read. */
#define WAITING_BYTES_MAX (16 * KIB)

static void refuse_framing(struct tls_link *link)
{
	link_count(link, tls_not_tls, !link->ssl);
	link_count(link, tls_handshake_failures, link->ssl != NULL);
	link_fail(link, CLOSE_PROTOCOL);
}

void handshake_receive(struct tls_link *link, struct bytes bytes)
{
	struct tls_worker *worker = link->worker;
	size_t record_len;

	if (!wire_reserve(link, &link->held, bytes.len)) {
		link_fail(link, CLOSE_MEMORY);
		return;
	}
	block_append(link->held, bytes);
	record_len = wire_record_len(block_bytes(link->held));
	if (record_len == 0) {
		refuse_framing(link);
	} else if (record_len <= link->held->len) {
		if (!list_is_linked(&link->in_queue))
			list_append(link->ssl ? &worker->begun : &worker->unbegun, &link->in_queue);
		link->stream->layer_is_full |= link->held->len > WAITING_BYTES_MAX;
	}
}

/* A client that leaves before we have answered at all cannot finish, and is not worth the work. */
bool tls_link_postpones_end(struct tls_link *link)
{
	bool postpones = link->ssl && list_is_linked(&link->in_queue);

	link->stream->layer_is_full |= postpones;
	return postpones;
}

static void leave_queue(struct tls_link *link)
{
	list_remove(&link->in_queue);
	link->stream->layer_is_full = false;
}

void handshake_leave(struct tls_link *link)
{
	leave_queue(link);
	if (link->ssl)
		session_discharge(link_session(link), HANDSHAKE_BYTES);
}

static bool begin(struct tls_link *link)
{
	struct session *session = link_session(link);
	const struct service *service = session->shard->hub->listeners[session->listener].service;

	link->ssl = SSL_new(session->shard->credentials->stream_context);
	if (!link->ssl)
		return false;
	session_charge(session, HANDSHAKE_BYTES);
	SSL_set_accept_state(link->ssl);
	return SSL_set_app_data(link->ssl, service->alpn) && wire_attach(link);
}

static void establish(struct tls_link *link)
{
	handshake_leave(link);
	link->phase = TLS_ESTABLISHED;
	link_count(link, tls_handshakes, 1);
	link_count(link, tls_resumptions, SSL_session_reused(link->ssl) == 1);
	offload_plan(link);
	stream_begin_service(link->stream);
}

static void refuse_handshake(struct tls_link *link)
{
	bool showed_none =
		ERR_GET_REASON(ERR_peek_last_error()) == SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE;

	link_count(link, tls_handshake_failures, 1);
	link_count(link, tls_client_cert_failures,
		   showed_none || SSL_get_verify_result(link->ssl) != X509_V_OK);
	link_fail(link, CLOSE_PROTOCOL);
}

/* Returns what is left once the handshake is over or the whole records run out. */
static struct bytes feed(struct tls_link *link, struct bytes wire)
{
	size_t len;

	while (link->phase == TLS_HANDSHAKING && (len = wire_record_len(wire)) && len <= wire.len) {
		int result;

		link->worker->unread = bytes_of(wire.data, len);
		wire = bytes_after(wire, len);
		ERR_clear_error();
		result = SSL_do_handshake(link->ssl);
		if (result == 1)
			establish(link);
		else if (SSL_get_error(link->ssl, result) != SSL_ERROR_WANT_READ)
			refuse_handshake(link);
	}
	return wire;
}

static void take_turn(struct tls_link *link)
{
	struct block *input = link->held;

	leave_queue(link);
	session_mark_dirty(link_session(link));
	if (link_session(link)->state != SESSION_OPEN)
		return;
	link->held = NULL;
	if (link->ssl || begin(link))
		tls_link_received(link, feed(link, block_bytes(input)));
	else
		link_fail(link, CLOSE_MEMORY);
	wire_drop(link, &input);
}

static void serve(struct list *queue, unsigned budget)
{
	while (budget-- && !list_is_empty(queue))
		take_turn(container_of(queue->next, struct tls_link, in_queue));
}

static bool any_waits(const struct tls_worker *worker)
{
	return !list_is_empty(&worker->begun) || !list_is_empty(&worker->unbegun);
}

void tls_worker_shake_hands(struct tls_worker *worker)
{
	unsigned budget;

	if (!any_waits(worker))
		return;
	budget = worker->shard->credentials->handshakes_per_turn;
	serve(&worker->begun, budget);
	serve(&worker->unbegun, budget);
	shard_count(worker->shard, tls_handshake_pauses, any_waits(worker));
}
