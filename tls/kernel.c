/* The hand-over, and what has to be learnt from OpenSSL before it. */
#include "tls/kernel.h"

#include <errno.h>
#include <linux/tls.h>

#include "tls/credentials.h"
#include "tls/kernel_keys.h"
#include "tls/link_parts.h"

/* RFC 8446, section 5.5, allows AES-GCM 2^24.5 full records under one key. The bound is on cipher
 * blocks, so a small send counts as its bytes and two blocks more. */
#define BYTES_PER_KEY (UINT64_C(1) << 38)
#define SEND_OVERHEAD_BYTES 32

static struct tls_offload *offload_of(const SSL *ssl)
{
	return &((struct tls_link *)BIO_get_data(SSL_get_rbio(ssl)))->offload;
}

/* A line is a label, the client's random bytes and a secret. OpenSSL gives this one as it begins
 * to write under it. */
static void note_secret(const SSL *ssl, const char *line)
{
	static const char label[] = "SERVER_TRAFFIC_SECRET_0 ";
	struct tls_offload *offload = offload_of(ssl);
	size_t len;

	if (strncmp(line, label, strlen(label)) != 0 ||
	    !OPENSSL_hexstr2buf_ex(offload->secret, sizeof(offload->secret), &len,
				   strrchr(line, ' ') + 1, '\0'))
		return;
	offload->secret_len = (uint8_t)len;
	offload->sending.sequence = 0;
}

/* OpenSSL tells nobody its sequence numbers, so its records are counted. */
static void note_message(int is_ours, UNUSED int version, int type, const void *message,
			 UNUSED size_t len, SSL *ssl, UNUSED void *argument)
{
	struct tls_offload *offload = offload_of(ssl);
	struct tls_direction *direction = is_ours ? &offload->sending : &offload->receiving;
	const uint8_t *bytes = message;

	if (type == SSL3_RT_HEADER)
		direction->sequence =
			bytes[0] == SSL3_RT_CHANGE_CIPHER_SPEC ? 0 : direction->sequence + 1;
	else if (is_ours && type == SSL3_RT_HANDSHAKE && bytes[0] == SSL3_MT_KEY_UPDATE)
		offload->secret_len = 0; /* it is out of date */
	else if (is_ours && type == SSL3_RT_ALERT && direction->place == TLS_IN_KERNEL)
		offload_queue_alert(container_of(offload, struct tls_link, offload), bytes);
}

int tls_kernel_prepare(struct tls_credentials *credentials, enum tls_kernel_use use,
		       struct error *error)
{
	credentials->wants_kernel = use != TLS_KERNEL_OFF;
	credentials->kernel_ciphers = credentials->wants_kernel ? kernel_keys_probe() : 0;
	if (use == TLS_KERNEL_ON && !credentials->kernel_ciphers)
		return error_set(error, -ENOTSUP,
				 "tls.ktls: the kernel offers no TLS, in a trial on loopback: %m; "
				 "run 'modprobe tls', or set tls.ktls = auto");
	if (credentials->kernel_ciphers) {
		SSL_CTX_set_keylog_callback(credentials->stream_context, note_secret);
		SSL_CTX_set_msg_callback(credentials->stream_context, note_message);
	}
	return 0;
}

void offload_wipe(struct tls_link *link)
{
	OPENSSL_cleanse(link->offload.secret, sizeof(link->offload.secret));
	link->offload.secret_len = 0;
}

static void plan(struct tls_link *link, struct tls_direction *direction, bool is_possible)
{
	direction->place = is_possible ? TLS_BOUND_FOR_KERNEL : TLS_IN_USER_SPACE;
	link_count(link, ktls_fallbacks, !is_possible);
}

/* The kernel fills its records, whatever the client has asked for. */
static bool limits_records(const SSL *ssl)
{
	uint8_t limit = SSL_SESSION_get_max_fragment_length(SSL_get_session(ssl));

	return limit >= TLSEXT_max_fragment_length_512 && limit <= TLSEXT_max_fragment_length_4096;
}

/* A handshake that began before a reload turned kTLS on has not been watched. */
void offload_plan(struct tls_link *link)
{
	const struct tls_credentials *credentials = link->worker->shard->credentials;
	struct tls_offload *offload = &link->offload;
	bool is_possible = SSL_CTX_get_keylog_callback(SSL_get_SSL_CTX(link->ssl)) &&
			   credentials->kernel_ciphers & kernel_keys_cipher_bit(link->ssl);

	if (credentials->wants_kernel) {
		plan(link, &offload->sending, is_possible && !limits_records(link->ssl));
		if (SSL_version(link->ssl) == TLS1_2_VERSION)
			plan(link, &offload->receiving, is_possible);
	}
	if (offload->sending.place == TLS_IN_USER_SPACE)
		offload_wipe(link);
}

static bool is_due(const struct tls_link *link, const struct tls_direction *direction)
{
	return direction->place == TLS_BOUND_FOR_KERNEL && link->phase == TLS_ESTABLISHED &&
	       link_session(link)->state == SESSION_OPEN;
}

static bool is_asked_for_new_key(const struct tls_link *link)
{
	return SSL_get_key_update_type(link->ssl) != SSL_KEY_UPDATE_NONE;
}

void tls_kernel_take_sending(struct tls_link *link, int fd)
{
	struct tls_offload *offload = &link->offload;
	bool is_taken;

	if (!is_due(link, &offload->sending) || link->sending || link->sealed)
		return;
	is_taken =
		!is_asked_for_new_key(link) && kernel_keys_install(link->ssl, offload, fd, TLS_TX);
	offload_wipe(link);
	offload->sending.place = is_taken ? TLS_IN_KERNEL : TLS_IN_USER_SPACE;
	link_count(link, ktls_send_offloads, is_taken);
	link_count(link, ktls_fallbacks, !is_taken);
}

bool tls_kernel_wants_receiving(const struct tls_link *link)
{
	return is_due(link, &link->offload.receiving) && !link->held && !link->stream->input_ended;
}

void tls_kernel_take_receiving(struct tls_link *link, int fd)
{
	bool is_taken = kernel_keys_install(link->ssl, &link->offload, fd, TLS_RX);

	link->offload.receiving.place = is_taken ? TLS_IN_KERNEL : TLS_IN_USER_SPACE;
	link_count(link, ktls_receive_offloads, is_taken);
	link_count(link, ktls_fallbacks, !is_taken);
}

bool offload_owes_new_key(const struct tls_link *link)
{
	return link->offload.sending.place == TLS_IN_KERNEL && is_asked_for_new_key(link);
}

void offload_retire(struct tls_link *link)
{
	if (link_session(link)->state != SESSION_OPEN)
		return;
	link_count(link, ktls_rekey_closes, 1);
	session_close(link_session(link), CLOSE_PROTOCOL);
}

void tls_kernel_sent(struct tls_link *link, size_t count)
{
	link->offload.bytes_under_key += count + SEND_OVERHEAD_BYTES;
	if (link->offload.bytes_under_key > BYTES_PER_KEY && link->ssl &&
	    SSL_version(link->ssl) == TLS1_3_VERSION)
		offload_retire(link);
}
