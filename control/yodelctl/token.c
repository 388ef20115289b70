#include "control/yodelctl/token.h"

#include <errno.h>
#include <openssl/pem.h>
#include <stdlib.h>
#include <time.h>

#include "control/key_file.h"
#include "control/rpc/lifetime.h"
#include "core/verifier.h"
#include "tls/pem.h"

static const char *word_at(const json_t *params, const char *name)
{
	return json_string_value(json_object_get(params, name));
}

/* By the daemon's own rules, so that no token is issued that it would refuse. */
static int check_claims(const json_t *claims, struct error *error)
{
	enum refusal refusal;
	struct pass *pass;
	struct heap heap;

	if (json_dumpb(claims, NULL, 0, JSON_COMPACT) > TOKEN_BYTES_MAX) {
		refusal = REFUSAL_TOKEN_MALFORMED;
	} else {
		heap_init(&heap);
		refusal = pass_from_claims(&heap, claims, &pass);
		heap_destroy(&heap);
	}
	return refusal ? error_set(error, RPC_INVALID_PARAMS, "%s", refusal_text(refusal)) : 0;
}

static json_t *make_claims(const json_t *params, uint64_t lifetime_ns)
{
	json_t *claims = json_pack("{sO sO* sO*}", "sub", json_object_get(params, "name"), "join",
				   json_object_get(params, "join"), "publish",
				   json_object_get(params, "publish"));

	if (lifetime_ns)
		json_object_set_new(
			claims, "exp",
			json_integer(time(NULL) + (json_int_t)howmany(lifetime_ns, NS_PER_S)));
	return claims;
}

static int use_private_key(jwt_t *jwt, struct bytes pem, struct error *error)
{
	BIO *in = pem_open_text(pem);
	char *tidy = NULL;
	long len = in ? BIO_get_mem_data(in, &tidy) : 0;
	EVP_PKEY *pair = in ? PEM_read_bio_PrivateKey(in, NULL, NULL, (char[]){ "" }) : NULL;
	struct token_key key;
	int status = pair ? key_file_classify(pair, &key, error)
			  : error_set(error, -EINVAL,
				      "the private key is broken, or has a passphrase, which "
				      "'openssl pkey' takes off");

	if (status == 0 && jwt_set_alg(jwt, key.algorithm, (const uint8_t *)tidy, (int)len))
		status = error_set(error, -ENOMEM, "out of memory");
	EVP_PKEY_free(pair);
	BIO_free(in);
	return status;
}

static int use_first_secret(jwt_t *jwt, struct bytes text, struct error *error)
{
	struct keyring keyring = { 0 };
	const struct token_key *key = keyring.keys;
	int status = key_file_parse(text, &keyring, error);

	while (key < keyring.keys + keyring.count && key->algorithm != JWT_ALG_HS256)
		key++;
	if (status == 0 && key == keyring.keys + keyring.count)
		status = error_set(error, -EINVAL,
				   "a public key cannot sign; give the file of its private key");
	if (status == 0 && jwt_set_alg(jwt, key->algorithm, key->data, (int)key->len))
		status = error_set(error, -ENOMEM, "out of memory");
	explicit_bzero(&keyring, sizeof(keyring));
	return status;
}

static int use_key_file(jwt_t *jwt, const char *path, struct error *error)
{
	struct key_text text;
	int status = key_file_read(path, &text, error);
	struct bytes read = bytes_of(text.data, text.len);

	if (status == 0)
		status = key_file_is_private(read) ? use_private_key(jwt, read, error)
						   : use_first_secret(jwt, read, error);
	explicit_bzero(text.data, text.len);
	return status ? error_set(error, RPC_FAILED, "%.200s: %s", path, error->text) : 0;
}

static int encode(jwt_t *jwt, json_t **token, struct error *error)
{
	char *text = jwt_encode_str(jwt);
	int code = 0;

	if (!text)
		code = error_set(error, RPC_FAILED, "cannot sign with that key: %m");
	else if (strlen(text) > TOKEN_BYTES_MAX)
		code = error_set(error, RPC_INVALID_PARAMS, "%s",
				 refusal_text(REFUSAL_TOKEN_MALFORMED));
	else
		*token = json_string(text);
	free(text);
	return code;
}

static int sign(const json_t *claims, const char *path, json_t **token, struct error *error)
{
	char *text = json_dumps(claims, JSON_COMPACT);
	jwt_t *jwt = NULL;
	int code = text && jwt_new(&jwt) == 0 && jwt_add_grants_json(jwt, text) == 0
			   ? use_key_file(jwt, path, error)
			   : error_set(error, RPC_INTERNAL_ERROR, "out of memory");

	if (code == 0)
		code = encode(jwt, token, error);
	jwt_free(jwt);
	free(text);
	return code;
}

int token_run(const json_t *params, json_t **result, struct error *error)
{
	const char *path = word_at(params, "key-file");
	json_auto_t *claims = NULL, *token = NULL;
	uint64_t lifetime_ns;
	int code;

	if (lifetime_of(params, &lifetime_ns, error))
		return RPC_INVALID_PARAMS;
	claims = make_claims(params, lifetime_ns);
	code = check_claims(claims, error);
	if (code == 0)
		code = sign(claims, path, &token, error);
	if (code)
		return code;
	*result = json_pack("{sO sO}", "token", token, "claims", claims);
	if (!json_object_get(claims, "join") && !json_object_get(claims, "publish"))
		json_object_set_new(
			*result, "warnings",
			json_pack("[s]", "with no --join or --publish, the token grants nothing"));
	return 0;
}
