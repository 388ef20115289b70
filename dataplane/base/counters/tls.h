/* Counters of TLS on streams. */
#pragma once

#define TLS_COUNTERS(X) \
	X(tls_handshakes, "TLS handshakes completed") \
	X(tls_resumptions, "Those that resumed a session from a ticket") \
	X(tls_handshake_failures, "TLS handshakes that either side refused") \
	X(tls_client_cert_failures, "Those whose client's certificate was missing or bad") \
	X(tls_handshakes_unfinished, "TLS handshakes that ran out of time, or whose client left") \
	X(tls_handshake_pauses, "Turns that left handshakes waiting, at tls.handshakes_per_turn") \
	X(tls_not_tls, "Connections to a tls:// listener that began with something else") \
	X(tls_records_in, "TLS records of data opened in user space") \
	X(tls_records_out, "TLS records of data sealed in user space") \
	X(ktls_send_offloads, "TLS connections whose sending the kernel took over") \
	X(ktls_receive_offloads, "TLS connections whose receiving the kernel took over") \
	X(ktls_fallbacks, "Directions meant for the kernel that stayed in user space") \
	X(ktls_rekey_closes, "TLS connections closed because the kernel's key had to change") \
	X(tls_control_records, "TLS records that brought no data, such as a KeyUpdate") \
	X(tls_errors, \
	  "Established TLS connections ended by a bad record, an alert or renegotiation") \
	X(tls_truncations, "TLS connections whose client hung up with no close_notify")
