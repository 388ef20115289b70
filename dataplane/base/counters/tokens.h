/* Counters of tokens and bans. */
#pragma once

#define TOKEN_COUNTERS(X) \
	X(tokens_accepted, "Tokens accepted, on a new session or a live one") \
	X(token_verifications, "Signatures checked; a token that a worker remembers needs none") \
	X(token_pauses, "Times a new client waited because verifying tokens had filled a turn") \
	X(refused_token, "Tokens refused as malformed, forged, early, expired or another's") \
	X(refused_forbidden, "Requests refused because the session's token does not grant them") \
	X(refused_banned, "Tokens and names refused because the name is banned") \
	X(refused_busy, "Tokens refused unread because too many came in one turn") \
	X(evictions, "Memberships ended because a new token does not grant them") \
	X(closed_expired, "Sessions closed because their token expired") \
	X(closed_key_withdrawn, "Sessions closed because their token's key left auth.key_file") \
	X(closed_banned, "Sessions closed because their name was banned")
