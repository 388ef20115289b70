/* Reads auth.key_file: secrets, one to a line, and public keys as PEM. No error quotes a file. */
#pragma once

#include <openssl/evp.h>

#include "base/error.h"
#include "core/keyring.h"

/* `paths` are separated by spaces. */
int key_file_load(const char *paths, struct keyring **loaded, struct error *error);
/* Wipes it too. Harmless on NULL. */
void keyring_free(struct keyring *keyring);

#define KEY_FILE_BYTES_MAX (32 * KIB)

/* Wipe it after use. */
struct key_text {
	size_t len;
	uint8_t data[KEY_FILE_BYTES_MAX + 1];
};

/* The steps of loading, for what signs tokens. Their errors leave the path to the caller. */
int key_file_read(const char *path, struct key_text *text, struct error *error);
int key_file_parse(struct bytes text, struct keyring *keyring, struct error *error);
bool key_file_is_private(struct bytes text);
/* Sets the algorithm and the length of a signature, for either half of a pair. */
int key_file_classify(const EVP_PKEY *pair, struct token_key *key, struct error *error);
