#include "tls/kernel_keys.h"

#include <endian.h>
#include <errno.h>
#include <linux/tls.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/core_names.h>
#include <openssl/kdf.h>
#include <unistd.h>

#include "base/bytes.h"

#define KEY_BYTES_MAX 32
#define NONCE_BYTES 12

static const struct cipher {
	int nid;
	uint16_t kernel_type;
	size_t key_len;
	size_t salt_len; /* the start of the nonce, which the kernel takes apart from the rest */
} ciphers[] = {
	{ NID_aes_128_gcm, TLS_CIPHER_AES_GCM_128, 16, 4 },
	{ NID_aes_256_gcm, TLS_CIPHER_AES_GCM_256, 32, 4 },
	{ NID_chacha20_poly1305, TLS_CIPHER_CHACHA20_POLY1305, 32, 0 },
};

struct keys {
	const struct cipher *cipher;
	uint16_t version;
	uint64_t sequence_be;
	uint8_t key[KEY_BYTES_MAX], nonce[NONCE_BYTES];
};

static const struct cipher *cipher_of(const SSL *ssl)
{
	int nid = SSL_CIPHER_get_cipher_nid(SSL_get_current_cipher(ssl));

	for (size_t i = 0; i < ARRAY_SIZE(ciphers); i++)
		if (ciphers[i].nid == nid)
			return &ciphers[i];
	return NULL;
}

unsigned kernel_keys_cipher_bit(const SSL *ssl)
{
	const struct cipher *cipher = cipher_of(ssl);

	return cipher ? 1U << (cipher - ciphers) : 0;
}

static OSSL_PARAM octets(const char *name, const void *data, size_t len)
{
	return OSSL_PARAM_construct_octet_string(name, (void *)data, len);
}

static OSSL_PARAM digest_of(const SSL *ssl)
{
	const EVP_MD *digest = SSL_CIPHER_get_handshake_digest(SSL_get_current_cipher(ssl));

	return OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST,
						(char *)EVP_MD_get0_name(digest), 0);
}

static bool derive(const char *algorithm, const OSSL_PARAM *parameters, uint8_t *made, size_t len)
{
	EVP_KDF *kdf = EVP_KDF_fetch(NULL, algorithm, NULL);
	EVP_KDF_CTX *context = EVP_KDF_CTX_new(kdf);
	bool is_made = context && EVP_KDF_derive(context, made, len, parameters) == 1;

	EVP_KDF_CTX_free(context);
	EVP_KDF_free(kdf);
	return is_made;
}

/* RFC 8446, section 7.3. */
static bool expand_secret(const SSL *ssl, const struct tls_offload *offload, const char *label,
			  uint8_t *made, size_t len)
{
	static const char prefix[] = "tls13 ";
	int mode = EVP_KDF_HKDF_MODE_EXPAND_ONLY;
	const OSSL_PARAM parameters[] = {
		digest_of(ssl),
		OSSL_PARAM_int(OSSL_KDF_PARAM_MODE, &mode),
		octets(OSSL_KDF_PARAM_KEY, offload->secret, offload->secret_len),
		octets(OSSL_KDF_PARAM_PREFIX, prefix, strlen(prefix)),
		octets(OSSL_KDF_PARAM_LABEL, label, strlen(label)),
		OSSL_PARAM_END,
	};

	return offload->secret_len && derive(OSSL_KDF_NAME_TLS1_3_KDF, parameters, made, len);
}

/* RFC 5246, section 6.3. */
static bool expand_master_key(const SSL *ssl, uint8_t *block, size_t len)
{
	static const char label[] = "key expansion";
	uint8_t master[SSL_MAX_MASTER_KEY_LENGTH];
	uint8_t ours[SSL3_RANDOM_SIZE], theirs[SSL3_RANDOM_SIZE];
	const OSSL_PARAM parameters[] = {
		digest_of(ssl),
		octets(OSSL_KDF_PARAM_SECRET, master,
		       SSL_SESSION_get_master_key(SSL_get_session(ssl), master, sizeof(master))),
		octets(OSSL_KDF_PARAM_SEED, label, strlen(label)),
		octets(OSSL_KDF_PARAM_SEED, ours, SSL_get_server_random(ssl, ours, sizeof(ours))),
		octets(OSSL_KDF_PARAM_SEED, theirs,
		       SSL_get_client_random(ssl, theirs, sizeof(theirs))),
		OSSL_PARAM_END,
	};
	bool is_made = derive(OSSL_KDF_NAME_TLS1_PRF, parameters, block, len);

	OPENSSL_cleanse(master, sizeof(master));
	return is_made;
}

/* The block has the client's key and the server's, and then the fixed part of each one's nonce.
 * With AES-GCM the sender chooses the rest, and RFC 5288 offers the sequence number for it. */
static bool find_tls_1_2_keys(const SSL *ssl, bool is_servers, struct keys *keys)
{
	size_t key_len = keys->cipher->key_len;
	size_t fixed_len = keys->cipher->salt_len ? keys->cipher->salt_len : NONCE_BYTES;
	uint8_t block[2 * (KEY_BYTES_MAX + NONCE_BYTES)] = { 0 };
	bool is_made = expand_master_key(ssl, block, 2 * (key_len + fixed_len));

	memcpy(keys->key, block + (is_servers ? key_len : 0), key_len);
	memcpy(keys->nonce, block + 2 * key_len + (is_servers ? fixed_len : 0), fixed_len);
	memcpy(keys->nonce + fixed_len, &keys->sequence_be, NONCE_BYTES - fixed_len);
	OPENSSL_cleanse(block, sizeof(block));
	return is_made;
}

static bool find_keys(const SSL *ssl, const struct tls_offload *offload, int direction,
		      struct keys *keys)
{
	if (keys->version == TLS1_2_VERSION)
		return find_tls_1_2_keys(ssl, direction == TLS_TX, keys);
	return expand_secret(ssl, offload, "key", keys->key, keys->cipher->key_len) &&
	       expand_secret(ssl, offload, "iv", keys->nonce, NONCE_BYTES);
}

/* The kernel has a struct for each cipher, and all have these fields in this order. */
static bool give_keys(int fd, int direction, const struct keys *keys)
{
	const struct cipher *cipher = keys->cipher;
	const struct tls_crypto_info header = { keys->version, cipher->kernel_type };
	struct bytes nonce = bytes_of(keys->nonce, NONCE_BYTES);
	uint8_t packed[sizeof(struct tls12_crypto_info_aes_gcm_256)], *end = packed;
	bool is_given;

	if (setsockopt(fd, IPPROTO_TCP, TCP_ULP, "tls", sizeof("tls")) && errno != EEXIST)
		return false;
	end = bytes_copy(end, bytes_of(&header, sizeof(header)));
	end = bytes_copy(end, bytes_after(nonce, cipher->salt_len));
	end = bytes_copy(end, bytes_of(keys->key, cipher->key_len));
	end = bytes_copy(end, bytes_of(nonce.data, cipher->salt_len));
	end = bytes_copy(end, bytes_of(&keys->sequence_be, sizeof(keys->sequence_be)));
	is_given = !setsockopt(fd, SOL_TLS, direction, packed, (socklen_t)(end - packed));
	OPENSSL_cleanse(packed, sizeof(packed));
	return is_given;
}

bool kernel_keys_install(const SSL *ssl, const struct tls_offload *offload, int fd, int direction)
{
	struct keys keys = {
		.cipher = cipher_of(ssl),
		.version = (uint16_t)SSL_version(ssl),
		.sequence_be = htobe64(direction == TLS_TX ? offload->sending.sequence
							   : offload->receiving.sequence),
	};
	bool is_given = keys.cipher && find_keys(ssl, offload, direction, &keys) &&
			give_keys(fd, direction, &keys);

	OPENSSL_cleanse(&keys, sizeof(keys));
	return is_given;
}

/* Only an established socket takes keys, and one can be connected to itself. */
static bool try_cipher(const struct cipher *cipher)
{
	struct sockaddr_in self = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr *address = (struct sockaddr *)&self;
	socklen_t len = sizeof(self);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	bool works;

	if (fd < 0)
		return false;
	/* The handshake ends within the call, unless a firewall drops it. */
	setsockopt(fd, IPPROTO_TCP, TCP_SYNCNT, &(int){ 1 }, sizeof(int));
	works = !bind(fd, address, len) && !getsockname(fd, address, &len) &&
		!connect(fd, address, len) &&
		give_keys(fd, TLS_TX,
			  &(struct keys){ .cipher = cipher, .version = TLS1_3_VERSION });
	close(fd);
	return works;
}

/* Every kernel with TLS has the first. */
unsigned kernel_keys_probe(void)
{
	unsigned found = try_cipher(&ciphers[0]);

	for (size_t i = 1; found && i < ARRAY_SIZE(ciphers); i++)
		found |= (unsigned)try_cipher(&ciphers[i]) << i;
	return found;
}
