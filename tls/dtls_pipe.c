#include "tls/dtls_pipe.h"

#include <openssl/err.h>
#include <pthread.h>

#include "base/macros.h"
#include "tls/dtls_record.h"

/* With these, a forged record is dropped. With CBC, OpenSSL may end the connection for one. */
#define CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"

/* OpenSSL's own first wait is a second, which is too long for clients that live by latency. */
#define REPEAT_FIRST_US 100000U
#define REPEAT_MAX_US 4000000U

static BIO_METHOD *bio_method;

static int bio_write(BIO *bio, const char *data, int len)
{
	struct dtls_pipe *pipe = BIO_get_data(bio);

	pipe->send(pipe, bytes_of(data, (size_t)len));
	return len;
}

static int bio_read(BIO *bio, char *buffer, int size)
{
	struct dtls_pipe *pipe = BIO_get_data(bio);
	size_t len = MIN(pipe->input.len, (size_t)size);

	BIO_clear_retry_flags(bio);
	if (len == 0) {
		BIO_set_retry_read(bio);
		return -1;
	}
	memcpy(buffer, pipe->input.data, len);
	pipe->input.len = 0;
	return (int)len;
}

static long bio_control(BIO *bio UNUSED, int command, long number UNUSED, void *pointer UNUSED)
{
	return command == BIO_CTRL_FLUSH;
}

static void make_bio_method(void)
{
	bio_method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "DTLS pipe");
	if (!bio_method)
		return;
	BIO_meth_set_write(bio_method, bio_write);
	BIO_meth_set_read(bio_method, bio_read);
	BIO_meth_set_ctrl(bio_method, bio_control);
}

bool dtls_pipe_prepare(SSL_CTX *context)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_bio_method);
	SSL_CTX_set_options(context,
			    SSL_OP_NO_QUERY_MTU | SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
	/* OpenSSL's DTLS may point into a buffer that this mode has freed. */
	SSL_CTX_clear_mode(context, SSL_MODE_RELEASE_BUFFERS);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	return bio_method && SSL_CTX_set_min_proto_version(context, DTLS1_2_VERSION) &&
	       SSL_CTX_set_max_proto_version(context, DTLS1_2_VERSION) &&
	       SSL_CTX_set_cipher_list(context, CIPHERS);
}

static unsigned next_wait_us(SSL *ssl UNUSED, unsigned last_us)
{
	return last_us ? MIN(2 * last_us, REPEAT_MAX_US) : REPEAT_FIRST_US;
}

bool dtls_pipe_open(struct dtls_pipe *pipe, SSL_CTX *context, size_t datagram_bytes)
{
	BIO *bio = BIO_new(bio_method);

	pipe->ssl = bio ? SSL_new(context) : NULL;
	if (!pipe->ssl) {
		BIO_free(bio);
		return false;
	}
	BIO_set_data(bio, pipe);
	BIO_set_init(bio, true);
	SSL_set_bio(pipe->ssl, bio, bio);
	SSL_set_mtu(pipe->ssl, (long)datagram_bytes);
	DTLS_set_timer_cb(pipe->ssl, next_wait_us);
	return true;
}

void dtls_pipe_close(struct dtls_pipe *pipe)
{
	SSL_free(pipe->ssl);
	pipe->ssl = NULL;
	pipe->input.len = 0;
}

void dtls_pipe_move(struct dtls_pipe *to, struct dtls_pipe *from)
{
	to->ssl = from->ssl;
	from->ssl = NULL;
	BIO_set_data(SSL_get_rbio(to->ssl), to);
}

/* The verdict is sound only if the thread's error queue was empty before the call. */
static enum dtls_step step_of(const struct dtls_pipe *pipe, int result)
{
	switch (SSL_get_error(pipe->ssl, result)) {
	case SSL_ERROR_NONE:
		return DTLS_DONE;
	case SSL_ERROR_WANT_READ:
		return DTLS_WAITING;
	case SSL_ERROR_ZERO_RETURN:
		return DTLS_ENDED;
	default:
		return DTLS_FAILED;
	}
}

/* OpenSSL looks at its timer whenever it is about to read. */
enum dtls_step dtls_pipe_shake_hands(struct dtls_pipe *pipe)
{
	ERR_clear_error();
	return step_of(pipe, SSL_do_handshake(pipe->ssl));
}

uint64_t dtls_pipe_repeat_in_ns(const struct dtls_pipe *pipe)
{
	struct timeval left;

	if (!DTLSv1_get_timeout(pipe->ssl, &left))
		return NEVER;
	return (uint64_t)left.tv_sec * NS_PER_S + (uint64_t)left.tv_usec * NS_PER_US;
}

static size_t sealing_bytes(const SSL *ssl)
{
	int cipher = SSL_CIPHER_get_cipher_nid(SSL_get_current_cipher(ssl));

	return cipher == NID_chacha20_poly1305 ? EVP_CHACHAPOLY_TLS_TAG_LEN
					       : EVP_GCM_TLS_EXPLICIT_IV_LEN + EVP_GCM_TLS_TAG_LEN;
}

/* OpenSSL 3.0.19 ends the connection for a record too short to hold its tag, which anybody can
 * forge, and it looks for more records inside one whose header it refuses. */
enum dtls_step dtls_pipe_read(struct dtls_pipe *pipe, uint8_t buffer[DTLS_PAYLOAD_MAX],
			      struct bytes *payload)
{
	*payload = bytes_of(buffer, 0);
	if (!dtls_records_are_plausible(pipe->input, sealing_bytes(pipe->ssl)))
		pipe->input.len = 0;
	if (ERR_peek_error())
		ERR_clear_error();
	return step_of(pipe, SSL_read_ex(pipe->ssl, buffer, DTLS_PAYLOAD_MAX, &payload->len));
}

bool dtls_pipe_write(struct dtls_pipe *pipe, struct bytes head, struct bytes body)
{
	uint8_t joined[DTLS_PAYLOAD_MAX];
	size_t len = head.len + body.len;

	if (len == 0 || len > sizeof(joined))
		return false;
	bytes_copy(bytes_copy(joined, head), body);
	return SSL_write(pipe->ssl, joined, (int)len) > 0;
}

void dtls_pipe_say_goodbye(struct dtls_pipe *pipe)
{
	if (pipe->ssl && SSL_is_init_finished(pipe->ssl))
		SSL_shutdown(pipe->ssl);
}
