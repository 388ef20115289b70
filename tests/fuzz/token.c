/* Tokens. An input's first line is signed as a token's claims, and the rest is its holder's chat.
 */
#include <stdlib.h>

#include "base/ascii.h"
#include "control/key_file.h"
#include "tests/fuzz/fuzz.h"

#define SECRET "a secret that only the fuzzer's server takes"

/* NULL if the claims are no JSON object. */
static char *sign(struct bytes claims)
{
	char *json = text_of(claims), *token = NULL;
	jwt_t *jwt;

	assert_int_equal(jwt_new(&jwt), 0);
	jwt_set_alg(jwt, JWT_ALG_HS256, (const uint8_t *)SECRET, strlen(SECRET));
	if (jwt_add_grants_json(jwt, json) == 0)
		token = jwt_encode_str(jwt);
	jwt_free(jwt);
	free(json);
	return token;
}

static void present(struct rig *rig, struct rig_stream *stream, struct bytes claims)
{
	char *token = sign(claims);

	server_read(rig, stream, bytes_of_text("/auth "));
	server_read(rig, stream, token ? bytes_of_text(token) : claims);
	server_read(rig, stream, bytes_of_text("\n"));
	free(token);
}

void fuzz_token(struct bytes input)
{
	static struct keyring keyring;
	struct rig_stream *stream;
	struct error error;
	struct rig rig;

	keyring.count = 0;
	assert_int_equal(key_file_parse(bytes_of_text(SECRET), &keyring, &error), 0);
	server_init(&rig);
	rig.keyring = &keyring;
	server_start(&rig);
	stream = rig_connect(&rig, 0, RIG_CHAT_TCP, true);
	present(&rig, stream, ascii_split(&input, '\n'));
	server_read(&rig, stream, input);
	rig_advance(&rig, 10 * NS_PER_S);
	for (unsigned i = 0; i < rig.hub->shard_count; i++)
		verifier_adopt(rig_shard(&rig, i), NULL);
	server_stop(&rig);
}
