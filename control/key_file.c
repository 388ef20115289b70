#include "control/key_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/escape.h"
#include "base/saved_text.h"
#include "tls/pem.h"

/* RFC 7518, 3.2 and 3.3. */
#define SECRET_BYTES_MIN 32
#define RSA_BITS_MIN 2048

#define MAKE_A_SECRET "make one with 'openssl rand -hex 32'"

static const struct {
	int nid;
	jwt_alg_t algorithm;
	size_t signature_bytes;
} curves[] = {
	{ NID_X9_62_prime256v1, JWT_ALG_ES256, 64 },
	{ NID_secp384r1, JWT_ALG_ES384, 96 },
	{ NID_secp521r1, JWT_ALG_ES512, 132 },
};

/* Anyone may know a public key, so one that was taken for a secret would let anyone in. These are
 * in PEM that lost its lines, in a JWK, in SSH's forms, and in the DER of RSA and EC keys. */
static const char *const marks_of_public_keys[] = {
	"-----",       "\"kty\"",      "ssh-rsa ", "ssh-ed25519 ",
	"ecdsa-sha2-", "BgkqhkiG9w0B", "KoZIzj0C", "ByqGSM49",
};

/* Not through stdio, whose buffer would keep a copy. */
int key_file_read(const char *path, struct key_text *text, struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), status = 0;
	ssize_t count;

	text->len = 0;
	if (fd < 0)
		return error_set(error, -errno, "cannot open it: %m");
	while ((count = read(fd, text->data + text->len, sizeof(text->data) - text->len)) > 0)
		text->len += (size_t)count;
	if (count < 0)
		status = error_set(error, -errno, "cannot read it: %m");
	else if (text->len > KEY_FILE_BYTES_MAX)
		status = error_set(error, -EFBIG, "it is larger than 32K, so it is no key file");
	close(fd);
	return status;
}

int key_file_classify(const EVP_PKEY *pair, struct token_key *key, struct error *error)
{
	char group[64] = "";

	if (EVP_PKEY_is_a(pair, "RSA")) {
		key->algorithm = JWT_ALG_RS256;
		key->signature_bytes = (size_t)EVP_PKEY_get_size(pair);
		if (EVP_PKEY_get_bits(pair) >= RSA_BITS_MIN)
			return 0;
		return error_set(error, -EINVAL, "an RSA key of %d bits is weak; use at least %d",
				 EVP_PKEY_get_bits(pair), RSA_BITS_MIN);
	}
	EVP_PKEY_get_group_name(pair, group, sizeof(group), NULL);
	for (size_t i = 0; i < ARRAY_SIZE(curves); i++) {
		if (curves[i].nid == OBJ_sn2nid(group)) {
			key->algorithm = curves[i].algorithm;
			key->signature_bytes = curves[i].signature_bytes;
			return 0;
		}
	}
	return error_set(error, -EINVAL, "use an RSA key, or an EC key on P-256, P-384 or P-521");
}

static int keep(struct token_key *key, struct bytes bytes, struct error *error)
{
	uint8_t digest[SHA256_DIGEST_LENGTH];

	if (bytes.len > sizeof(key->data))
		return error_set(error, -E2BIG, "a key is at most %zu bytes", sizeof(key->data));
	if (!SHA256(bytes.data, bytes.len, digest))
		return error_set(error, -ENOMEM, "out of memory");
	memcpy(&key->id, digest, sizeof(key->id));
	bytes_copy(key->data, bytes);
	key->len = bytes.len;
	return 0;
}

/* Written anew, so that the key's id does not depend on how its file was saved. */
static int keep_as_pem(struct token_key *key, const EVP_PKEY *pair, struct error *error)
{
	BIO *out = BIO_new(BIO_s_mem());
	char *pem = NULL;
	long len = out && PEM_write_bio_PUBKEY(out, pair) ? BIO_get_mem_data(out, &pem) : 0;
	int status = len > 0 ? keep(key, bytes_of(pem, (size_t)len), error)
			     : error_set(error, -ENOMEM, "out of memory");

	BIO_free(out);
	return status;
}

static bool contains(struct bytes text, const char *part)
{
	return text.len && memmem(text.data, text.len, part, strlen(part));
}

bool key_file_is_private(struct bytes text)
{
	return contains(text, "PRIVATE KEY-----");
}

static int take_public_key(struct token_key *key, struct bytes pem, struct error *error)
{
	EVP_PKEY *pair;
	int status;
	BIO *in;

	if (key_file_is_private(pem))
		return error_set(error, -EINVAL,
				 "this is a private key, which only the issuer needs; give its "
				 "public half, from 'openssl pkey -pubout'");
	in = pem_open_text(pem);
	pair = in ? PEM_read_bio_PUBKEY(in, NULL, NULL, (char[]){ "" }) : NULL;
	BIO_free(in);
	status = pair ? key_file_classify(pair, key, error)
		      : error_set(error, -EINVAL,
				  "this is not a whole PEM public key; 'openssl x509 -pubkey "
				  "-noout' takes one from a certificate");
	if (status == 0)
		status = keep_as_pem(key, pair, error);
	EVP_PKEY_free(pair);
	ERR_clear_error();
	return status;
}

/* Taken for part of a secret, it would fail every token; taken for a whole one, it is guessable. */
static bool may_have_comment(struct bytes line)
{
	return contains(line, " #") || contains(line, "\t#") || contains(line, " ;") ||
	       contains(line, "\t;") || ascii_skip(&line, "; ");
}

static int take_secret(struct token_key *key, struct bytes line, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(marks_of_public_keys); i++)
		if (contains(line, marks_of_public_keys[i]))
			return error_set(error, -EINVAL,
					 "this looks like a public key, which is no secret; give "
					 "it as PEM, from its BEGIN line to its END line");
	if (may_have_comment(line))
		return error_set(error, -EINVAL,
				 "a # or ; beside a space may or may not start a comment; put "
				 "comments on lines of their own, after #");
	if (!escape_is_plain(line))
		return error_set(error, -EINVAL, "a secret is a line of text; " MAKE_A_SECRET);
	if (line.len < SECRET_BYTES_MIN)
		return error_set(error, -EINVAL,
				 "the secret is weak, being shorter than %d bytes; " MAKE_A_SECRET,
				 SECRET_BYTES_MIN);
	key->algorithm = JWT_ALG_HS256;
	key->signature_bytes = SHA256_DIGEST_LENGTH;
	return keep(key, line, error);
}

struct lines {
	struct bytes rest;
	unsigned number; /* of the one taken last */
};

static struct bytes take_line(struct lines *lines)
{
	lines->number++;
	return saved_text_take_line(&lines->rest);
}

static int take_key(struct keyring *keyring, struct bytes first, struct lines *lines,
		    struct error *error)
{
	struct bytes line = first;
	struct token_key *key;

	if (keyring->count == KEYRING_KEYS_MAX)
		return error_set(error, -E2BIG, "there are more than %d keys; remove the oldest",
				 KEYRING_KEYS_MAX);
	key = &keyring->keys[keyring->count++];
	if (!ascii_skip(&line, "-----BEGIN "))
		return take_secret(key, first, error);
	while (lines->rest.len && !ascii_skip(&line, "-----END "))
		line = take_line(lines);
	first.len = (size_t)(lines->rest.data - first.data);
	return take_public_key(key, first, error);
}

int key_file_parse(struct bytes text, struct keyring *keyring, struct error *error)
{
	struct lines lines = { .rest = text };
	unsigned before = keyring->count;

	if (saved_text_check(text, error))
		return -EILSEQ;
	while (lines.rest.len) {
		struct bytes line = take_line(&lines);
		unsigned number = lines.number;

		if (line.len && line.data[0] != '#' && take_key(keyring, line, &lines, error))
			return error_set(error, -EINVAL, "line %u: %s", number, error->text);
	}
	if (keyring->count == before)
		return error_set(error, -EINVAL,
				 "it holds no key, as a line with # is a comment; " MAKE_A_SECRET);
	return 0;
}

static int load_one(struct bytes name, struct keyring *keyring, struct error *error)
{
	struct key_text text;
	char path[PATH_MAX];
	int status;

	if (!ascii_copy(path, sizeof(path), name))
		return error_set(error, -ENAMETOOLONG, "the path is too long");
	status = key_file_read(path, &text, error);
	if (status == 0)
		status = key_file_parse(bytes_of(text.data, text.len), keyring, error);
	explicit_bzero(text.data, text.len);
	return status ? error_set(error, status, "%.200s: %s", path, error->text) : 0;
}

int key_file_load(const char *paths, struct keyring **loaded, struct error *error)
{
	struct keyring *keyring = calloc(1, sizeof(*keyring));
	int status = keyring ? 0 : error_set(error, -ENOMEM, "out of memory");

	for (struct bytes rest = bytes_of_text(paths); status == 0 && rest.len;) {
		struct bytes path = ascii_trim(ascii_split(&rest, ' '));

		if (path.len)
			status = load_one(path, keyring, error);
	}
	if (status)
		keyring_free(keyring);
	else
		*loaded = keyring;
	return status;
}

void keyring_free(struct keyring *keyring)
{
	if (keyring)
		explicit_bzero(keyring, sizeof(*keyring));
	free(keyring);
}
