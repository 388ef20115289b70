#include "tls/dtls_record.h"

#include <openssl/ssl.h>

#include "base/cursor.h"

#define SEQUENCE_BYTES 6
#define U24_BYTES 3

struct raw_record {
	uint8_t type;
	uint16_t version, epoch;
	struct bytes body;
};

static struct raw_record take_record(struct cursor *in)
{
	struct raw_record record;

	record.type = cursor_u8(in);
	record.version = cursor_be16(in);
	record.epoch = cursor_be16(in);
	cursor_take(in, SEQUENCE_BYTES);
	record.body = cursor_take(in, cursor_be16(in));
	return record;
}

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
	struct raw_record first = take_record(&in);
	struct dtls_record record = { .kind = DTLS_FOREIGN };

	if (in.ran_short || first.version >> 8 != DTLS1_VERSION_MAJOR)
		return record;
	if (first.type == SSL3_RT_HANDSHAKE && first.epoch == 0)
		record.random = hello_random(cursor_over(first.body));
	record.kind = record.random.len ? DTLS_HELLO : kind_of(first.type, first.epoch, first.body);
	return record;
}

bool dtls_records_are_plausible(struct bytes datagram, size_t sealing_bytes)
{
	struct cursor in = cursor_over(datagram);

	while (in.rest.len) {
		struct raw_record record = take_record(&in);
		size_t added = record.epoch ? sealing_bytes : 0;

		if (in.ran_short || record.version != DTLS1_2_VERSION || record.body.len < added ||
		    record.body.len > SSL3_RT_MAX_PLAIN_LENGTH + added)
			return false;
	}
	return true;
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
