/* Counters of DTLS. */
#pragma once

#define DTLS_COUNTERS(X) \
	X(dtls_cookies, "Cookies given to DTLS clients that said hello") \
	X(dtls_handshakes, "DTLS handshakes completed") \
	X(dtls_handshakes_failed, "DTLS handshakes that either end refused") \
	X(dtls_handshakes_timed_out, "DTLS handshakes that took too long") \
	X(dtls_closed, "DTLS associations ended for any reason, in the handshake or after it") \
	X(dtls_expired, "DTLS associations that were silent for datagram.timeout") \
	X(dtls_replaced, "DTLS associations that gave way to a new client at the same address") \
	X(drop_dtls_foreign, "Datagrams to a dtls:// listener that are not DTLS, or a bad hello") \
	X(drop_dtls_no_association, "DTLS records from an address that has no association") \
	X(drop_dtls_unreadable, "DTLS datagrams with no new data: forged, damaged or repeated") \
	X(drop_dtls_busy, "DTLS handshake datagrams that there was no room for") \
	X(drop_dtls_unsent, "Datagrams for a DTLS association that had ended")
