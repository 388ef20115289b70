/* The cookie exchange. A HelloVerifyRequest is 36 bytes, and OpenSSL answers no ClientHello of
 * under 61. */
#include <errno.h>
#include <openssl/err.h>

#include "tls/context.h"
#include "tls/dtls_record.h"
#include "tls/dtls_server.h"

/* A cookie is a token for a move that no session can make: every worker recognises those. */
#define IMPOSSIBLE_MOVES UINT32_MAX

static void send_cookie(struct dtls_pipe *pipe, struct bytes datagram)
{
	struct dtls_server *server = container_of(pipe, struct dtls_server, gate.pipe);

	shard_count(server->shard, dtls_cookies, 1);
	datagram_send_bare(server->shard, server->gate.flow, datagram);
}

static struct dtls_gate *gate_of(const SSL *ssl)
{
	return SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl));
}

static struct move claim_of(const struct dtls_gate *gate)
{
	return (struct move){ &gate->nonce, gate->flow, IMPOSSIBLE_MOVES };
}

/* OpenSSL also asks for an association whose hello has no cookie once it is reassembled. The gate's
 * flow is gone by then, and no honest client does that, so the handshake fails. */
static int make_cookie(SSL *ssl, unsigned char *cookie, unsigned *len)
{
	struct dtls_gate *gate = gate_of(ssl);
	struct move claim = claim_of(gate);

	if (ssl != gate->pipe.ssl)
		return false;
	*len = sizeof(struct move_token);
	memcpy(cookie, cookie_make_token(&gate->jar, &claim).bytes, *len);
	return true;
}

/* OpenSSL asks again when an association's turn comes, about the hello that the gate passed. */
static int check_cookie(SSL *ssl, const unsigned char *cookie, unsigned len)
{
	struct dtls_gate *gate = gate_of(ssl);
	struct move claim = claim_of(gate);

	return ssl != gate->pipe.ssl ||
	       cookie_check_token(&gate->jar, &claim, bytes_of(cookie, len));
}

static SSL_CTX *new_context(struct dtls_gate *gate, const struct tls_credentials *credentials)
{
	SSL_CTX *context;
	struct error unused;

	if (tls_context_new(credentials, DTLS_server_method(), &context, &unused))
		return NULL;
	if (!dtls_pipe_prepare(context) || !SSL_CTX_set_app_data(context, gate)) {
		SSL_CTX_free(context);
		return NULL;
	}
	SSL_CTX_set_cookie_generate_cb(context, make_cookie);
	SSL_CTX_set_cookie_verify_cb(context, check_cookie);
	return context;
}

/* Associations keep the contexts that they have. */
static void drop_context(struct dtls_gate *gate)
{
	dtls_pipe_close(&gate->pipe);
	SSL_CTX_free(gate->context);
	tls_credentials_release(gate->credentials);
}

/* After a reload, this costs one hello about as much as a handshake. It reads no file. */
static bool follow_credentials(struct dtls_gate *gate, struct tls_credentials *credentials)
{
	SSL_CTX *context;

	if (gate->credentials == credentials)
		return true;
	context = new_context(gate, credentials);
	if (!context)
		return false;
	drop_context(gate);
	gate->context = context;
	gate->credentials = credentials;
	credentials->references++;
	return true;
}

int gate_open(struct dtls_server *server, struct tls_credentials *credentials, struct error *error)
{
	struct dtls_gate *gate = &server->gate;

	gate->pipe.send = send_cookie;
	gate->unused_address = BIO_ADDR_new();
	if (!gate->unused_address || !follow_credentials(gate, credentials))
		return error_set(error, -ENOTSUP,
				 "DTLS: OpenSSL cannot serve DTLS 1.2 with ECDHE and AES-GCM or "
				 "ChaCha20; check openssl.cnf");
	return cookie_jar_open(&gate->jar, server->shard, error);
}

void gate_close(struct dtls_gate *gate)
{
	drop_context(gate);
	cookie_jar_close(&gate->jar);
	BIO_ADDR_free(gate->unused_address);
}

static bool is_ready(struct dtls_gate *gate, const struct shard *shard)
{
	return !shard->is_stopping && follow_credentials(gate, shard->credentials) &&
	       (gate->pipe.ssl ||
		dtls_pipe_open(&gate->pipe, gate->context, shard->settings->datagram_bytes));
}

bool gate_admits(struct dtls_server *server, const struct datagram *hello)
{
	struct dtls_gate *gate = &server->gate;
	int verdict;

	if (!is_ready(gate, server->shard)) {
		shard_count(server->shard, drop_dtls_busy, 1);
		return false;
	}
	gate->flow = &hello->flow;
	gate->pipe.input = hello->payload;
	memcpy(&gate->nonce, dtls_record_peek(hello->payload).random.data, sizeof(gate->nonce));
	ERR_clear_error();
	verdict = DTLSv1_listen(gate->pipe.ssl, gate->unused_address);
	if (verdict <= 0 && ERR_peek_error()) {
		shard_count(server->shard, drop_dtls_foreign, 1);
		ERR_clear_error();
	}
	return verdict > 0;
}

void gate_dismiss(struct dtls_gate *gate)
{
	dtls_pipe_close(&gate->pipe);
}
