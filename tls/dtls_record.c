#include "tls/dtls_record.h"

#include <openssl/ssl.h>

#include "base/cursor.h"

#define SEQUENCE_BYTES 6
#define U24_BYTES 3

/* Returns nothing unless this is the first fragment of a ClientHello. */
static struct bytes hello_random(struct cursor in)
{
	static const uint8_t no_offset[U24_BYTES];
	uint8_t type = cursor_u8(&in);
	struct bytes offset, random;

	cursor_take(&in, U24_BYTES + sizeof(uint16_t)); /* its length and its number */
	offset = cursor_take(&in, U24_BYTES);
	cursor_take(&in, U24_BYTES + sizeof(uint16_t)); /* the fragment's length, and a version */
	random = cursor_take(&in, SSL3_RANDOM_SIZE);
	if (in.ran_short || type != SSL3_MT_CLIENT_HELLO ||
	    !bytes_equal(offset, bytes_of(no_offset, U24_BYTES)))
		return bytes_of(NULL, 0);
	return random;
}

static enum dtls_kind kind_of(uint8_t type, uint16_t epoch, struct bytes body)
{
	if (type < SSL3_RT_CHANGE_CIPHER_SPEC || type > SSL3_RT_APPLICATION_DATA)
		return DTLS_FOREIGN;
	if (type == SSL3_RT_APPLICATION_DATA)
		return epoch > 0 && body.len >= EVP_GCM_TLS_TAG_LEN ? DTLS_DATA : DTLS_FOREIGN;
	return type == SSL3_RT_ALERT && epoch == 0 ? DTLS_CLEAR_ALERT : DTLS_OTHER;
}

struct dtls_record dtls_record_peek(struct bytes datagram)
{
	struct cursor in = cursor_over(datagram);
	uint8_t type = cursor_u8(&in);
	uint16_t version = cursor_be16(&in);
	uint16_t epoch = cursor_be16(&in);
	struct dtls_record record = { .kind = DTLS_FOREIGN };
	struct bytes body;

	cursor_take(&in, SEQUENCE_BYTES);
	body = cursor_take(&in, cursor_be16(&in));
	if (in.ran_short || version >> 8 != DTLS1_VERSION_MAJOR)
		return record;
	if (type == SSL3_RT_HANDSHAKE && epoch == 0)
		record.random = hello_random(cursor_over(body));
	record.kind = record.random.len ? DTLS_HELLO : kind_of(type, epoch, body);
	return record;
}

struct bytes dtls_record_stranger_alert(void)
{
	static const uint8_t alert[] = {
		SSL3_RT_ALERT,
		DTLS1_2_VERSION >> 8,
		DTLS1_2_VERSION & 0xff,
		[DTLS1_RT_HEADER_LENGTH - 1] = 2, /* the length, after an epoch and a number of 0 */
		SSL3_AL_FATAL,
		SSL3_AD_UNEXPECTED_MESSAGE,
	};

	return bytes_of(alert, sizeof(alert));
}
