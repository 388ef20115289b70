/* Counters of chat on datagrams. */
#pragma once

#define DATAGRAM_CHAT_COUNTERS(X) \
	X(datagram_cookies, "Cookies given to clients that said hello") \
	X(datagram_sessions, "Datagram sessions opened") \
	X(datagram_migrations, "Sessions that moved to a new address, once it was proved") \
	X(datagram_repairs, "Packets sent again because they were found lost") \
	X(datagram_probes, "Packets sent because an acknowledgement was overdue") \
	X(datagram_parity_sent, "Parity packets sent") \
	X(datagram_parity_recoveries, "Lost packets rebuilt from a client's parity") \
	X(datagram_too_large_notices, "Notices sent in place of a message that no datagram holds") \
	X(drop_datagram_foreign, "Datagrams to a chat listener that are not of its protocol") \
	X(drop_datagram_truncated, "Packets that were cut short, or lacked their padding") \
	X(drop_datagram_version, "Packets of an unknown version") \
	X(drop_datagram_malformed, "Packets of an unknown type, or with a broken option or frame") \
	X(drop_datagram_reply, "Packets that only a server sends") \
	X(drop_datagram_bad_cookie, "Connection requests with a forged cookie, or another's") \
	X(drop_datagram_old_cookie, "Connection requests with a cookie that had expired") \
	X(drop_datagram_no_session, "Packets for a session that does not exist") \
	X(drop_datagram_closed, "Packets for a session that had lately closed") \
	X(drop_datagram_unproved, "Packets for a session from an address that it has not proved") \
	X(drop_datagram_bad_proof, "Proofs of a new address that were forged, old or used") \
	X(drop_datagram_repeated, "Packets that had come before") \
	X(drop_datagram_stale, "Unacknowledged packets that were no newer than another") \
	X(drop_datagram_window, \
	  "Packets beyond the window, or that acknowledge what was not sent") \
	X(drop_datagram_unheld, "Packets ahead of their turn that could not be kept") \
	X(drop_datagram_no_credit, "Unacknowledged publishes dropped for lack of credit")
