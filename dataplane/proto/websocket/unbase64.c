#include "proto/websocket/unbase64.h"

#define NOT_A_DIGIT (-1)

static int value_of(uint8_t digit)
{
	if (digit >= 'A' && digit <= 'Z')
		return digit - 'A';
	if (digit >= 'a' && digit <= 'z')
		return digit - 'a' + 26;
	if (digit >= '0' && digit <= '9')
		return digit - '0' + 52;
	if (digit == '+')
		return 62;
	return digit == '/' ? 63 : NOT_A_DIGIT;
}

/* OpenSSL's would need as much checking around it: it skips spaces and takes padding anywhere. */
bool unbase64(struct bytes text, uint8_t *to, struct bytes *decoded)
{
	uint32_t bits = 0;
	size_t len = 0;

	if (text.len % 4)
		return false;
	for (unsigned pad = 0; pad < 2 && text.len && text.data[text.len - 1] == '='; pad++)
		text.len--;
	for (size_t i = 0; i < text.len; i++) {
		int value = value_of(text.data[i]);

		if (value == NOT_A_DIGIT)
			return false;
		bits = bits << 6 | (uint32_t)value;
		if (i % 4) /* each digit but the first of four completes a byte */
			to[len++] = (uint8_t)(bits >> (6 - 2 * (i % 4)));
	}
	*decoded = bytes_of(to, len);
	return true;
}
