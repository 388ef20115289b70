#include "tests/unit/test_tls/caller.h"

#include <openssl/pem.h>
#include <sys/mman.h>

#include "tests/unit/support/unit.h"

#define CALLERS_MAX 64

static struct pool callers;
static struct tls_worker *worker;
static SSL_CTX *client_context;

static void write_identity(FILE *file)
{
	EVP_PKEY *key = EVP_EC_gen("P-256");
	X509 *certificate = X509_new();

	X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
	X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
	assert_true(X509_set_pubkey(certificate, key) && X509_sign(certificate, key, EVP_sha256()));
	assert_true(PEM_write_X509(file, certificate));
	assert_true(PEM_write_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL));
	assert_int_equal(fflush(file), 0);
	X509_free(certificate);
	EVP_PKEY_free(key);
}

static void give_credentials(struct shard *shard)
{
	FILE *file = fdopen(memfd_create("identity", 0), "w");
	char path[32];
	struct tls_options options = { path, path, "", .handshakes_per_turn = 2 };
	struct error error;

	write_identity(file);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));
	assert_int_equal(tls_credentials_load(&options, &shard->credentials, &error), 0);
	assert_int_equal(fclose(file), 0);
}

void callers_start(struct rig *rig)
{
	rig->listeners[RIG_ECHO_TCP].is_secure = true;
	rig_start(rig, 1);
	give_credentials(rig_shard(rig, 0));
	worker = tls_worker_new(rig_shard(rig, 0));
	client_context = SSL_CTX_new(TLS_client_method());
	assert_int_equal(pool_init(&callers, sizeof(struct caller), CALLERS_MAX), 0);
}

void callers_stop(struct rig *rig)
{
	for (uint32_t i = 0; i < callers.touched; i++) {
		struct caller *caller = pool_at(&callers, i);

		if (!caller->is_gone)
			session_abort(&caller->stream.session);
		rig_settle(rig);
		SSL_free(caller->ssl);
	}
	pool_destroy(&callers);
	SSL_CTX_free(client_context);
	tls_worker_free(worker);
	tls_credentials_adopt(rig_shard(rig, 0), NULL);
}

void callers_turn(struct rig *rig)
{
	rig_turn(rig, 0);
	tls_worker_shake_hands(worker);
}

static void flush(struct session *session)
{
	struct caller *caller = container_of(session, struct caller, stream.session);
	struct iovec vector;

	while (tls_link_gather(&caller->link, &vector)) {
		size_t taken = MIN(vector.iov_len, caller->window);

		BIO_write(SSL_get_rbio(caller->ssl), vector.iov_base, (int)taken);
		caller->window -= taken;
		tls_link_sent(&caller->link, taken);
		if (taken < vector.iov_len)
			break;
	}
	if (!stream_is_finished(&caller->stream))
		return;
	tls_link_destroy(&caller->link);
	stream_destroy(&caller->stream);
	caller->is_gone = true;
}

struct caller *caller_dial(struct rig *rig, int version)
{
	static const struct transport transport = { .flush = flush, .resume = stream_resume };
	struct caller *caller = pool_take(&callers);

	*caller = (struct caller){ .ssl = SSL_new(client_context), .window = SIZE_MAX };
	assert_true(stream_open(&caller->stream, rig_shard(rig, 0), &transport,
				&rig->listeners[RIG_ECHO_TCP], &(struct endpoint){ 0 },
				&(struct writer){ 0 }));
	tls_link_init(&caller->link, worker, &caller->stream);
	SSL_set_bio(caller->ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
	SSL_set_max_proto_version(caller->ssl, version);
	SSL_connect(caller->ssl);
	return caller;
}

struct caller *caller_connect(struct rig *rig, int version)
{
	struct caller *caller = caller_dial(rig, version);

	for (unsigned flight = 0; flight < 2; flight++) {
		caller_transmit(caller, SIZE_MAX);
		callers_turn(rig);
		rig_settle(rig);
		SSL_connect(caller->ssl);
	}
	assert_int_equal(caller->link.phase, TLS_ESTABLISHED);
	return caller;
}

void caller_transmit(struct caller *caller, size_t len)
{
	static uint8_t wire[256 * KIB];

	if (!caller->is_gone && stream_wants_input(&caller->stream) &&
	    BIO_read_ex(SSL_get_wbio(caller->ssl), wire, MIN(len, sizeof(wire)), &len))
		tls_link_received(&caller->link, bytes_of(wire, len));
}
