#include "proto/websocket/unbase64.h"

#include <openssl/evp.h>

static bool is_digit(uint8_t byte)
{
	return (byte >= 'A' && byte <= 'Z') || (byte >= 'a' && byte <= 'z') ||
	       (byte >= '0' && byte <= '9') || byte == '+' || byte == '/';
}

/* By itself OpenSSL skips spaces, takes padding anywhere, and counts it as zeros. */
bool unbase64(struct bytes text, uint8_t *to, struct bytes *decoded)
{
	size_t padding = 0;

	if (text.len % 4)
		return false;
	while (text.len && padding < 2 && text.data[text.len - 1 - padding] == '=')
		padding++;
	for (size_t i = 0; i < text.len - padding; i++)
		if (!is_digit(text.data[i]))
			return false;
	*decoded = bytes_of(to, unbase64_room(text) - padding);
	return EVP_DecodeBlock(to, text.data, (int)text.len) >= 0;
}
