#include "base/base64.h"

#include <openssl/evp.h>

#include "base/macros.h"

/* Whole groups of three, so that only the last piece is padded. */
#define PIECE_BYTES 768

void base64_put(struct writer *out, struct bytes bytes)
{
	uint8_t text[PIECE_BYTES / 3 * 4 + 1];

	while (bytes.len) {
		size_t count = MIN(bytes.len, PIECE_BYTES);
		int len = EVP_EncodeBlock(text, bytes.data, (int)count);

		writer_put(out, bytes_of(text, (size_t)len));
		bytes = bytes_after(bytes, count);
	}
}
