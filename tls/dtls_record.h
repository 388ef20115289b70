/* The little of a DTLS datagram that is read outside OpenSSL, to tell where it should go. */
#pragma once

#include "base/bytes.h"

enum dtls_kind {
	DTLS_FOREIGN, /* not a record at all */
	DTLS_HELLO, /* the start of a ClientHello */
	DTLS_DATA, /* application data */
	DTLS_CLEAR_ALERT, /* which anybody can have made */
	DTLS_OTHER,
};

struct dtls_record {
	enum dtls_kind kind;
	struct bytes random; /* of a DTLS_HELLO: what tells one handshake from the next */
};

/* Looks at the first record. The result points into the datagram. */
struct dtls_record dtls_record_peek(struct bytes datagram);

/* Whether the datagram is whole DTLS 1.2 records, and each encrypted one has a size that a cipher
 * which adds `sealing_bytes` can have made. */
bool dtls_records_are_plausible(struct bytes datagram, size_t sealing_bytes);

/* The answer to data that no association can open: an alert in the clear, which is shorter than
 * any DTLS_DATA. A client may take it as a hint, and never as proof. */
struct bytes dtls_record_stranger_alert(void);
