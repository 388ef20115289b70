/* A DTLS datagram, as far as it is read before OpenSSL gets it. */
#include <openssl/ssl.h>

#include "tests/fuzz/fuzz.h"
#include "tls/dtls_record.h"

static void check_first_record(struct bytes datagram)
{
	struct dtls_record record = dtls_record_peek(datagram);

	if (record.kind == DTLS_HELLO) {
		assert_int_equal(record.random.len, SSL3_RANDOM_SIZE);
		assert_in_range(record.random.data - datagram.data, DTLS1_RT_HEADER_LENGTH,
				datagram.len - SSL3_RANDOM_SIZE);
	}
	/* Or a stranger could have its traffic amplified. */
	if (record.kind == DTLS_DATA)
		assert_true(dtls_record_stranger_alert().len < datagram.len);
}

static void check_cut_is_noticed(struct bytes datagram, size_t sealing_bytes)
{
	if (datagram.len && dtls_records_are_plausible(datagram, sealing_bytes)) {
		EXACT struct bytes cut = exact_copy(bytes_of(datagram.data, datagram.len - 1));

		assert_false(dtls_records_are_plausible(cut, sealing_bytes));
	}
}

void fuzz_dtls(struct bytes input)
{
	check_first_record(input);
	check_cut_is_noticed(input, EVP_CHACHAPOLY_TLS_TAG_LEN);
	check_cut_is_noticed(input, EVP_GCM_TLS_EXPLICIT_IV_LEN + EVP_GCM_TLS_TAG_LEN);
}
