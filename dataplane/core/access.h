/* Who a session is, and what it may do: by its token if it has one, and else by auth.anonymous.
 *
 * The core checks the rights in each of its own calls, so a codec need only hand over the token.
 */
#pragma once

#include "core/pass.h"
#include "core/session.h"

struct bans;
struct keyring;

/* Gives the session the token's name, rights and expiry, or replaces those of an earlier token of
 * the same name. A refusal is counted, and changes nothing. Memberships that the token does not
 * grant end, through the codec's evicted() or else with the session, before this returns.
 *
 * Ask publish_has_credit() first: that is what makes a crowd of new clients take turns, where they
 * would otherwise get REFUSAL_BUSY. */
enum refusal access_authenticate(struct session *session, struct bytes token);
/* Makes a session that is in no room a nameless guest again, if it has a token. */
void access_drop(struct session *session);

/* NULL if it has no token. Valid until the next of the two calls above. */
const struct pass *access_pass(const struct session *session);

/* Until its token runs out, rounded up, and so at least 1. 0 if that will never happen. */
uint32_t access_seconds_left(const struct session *session);

/* Whether it may use rooms at all. */
static inline bool access_is_admitted(const struct session *session)
{
	return session->may_use_rooms || name_is_vouched(session->name);
}

/* Whether the name is valid and the session has the right. These count a refusal. */
enum refusal access_check_right(struct session *session, enum right right, struct bytes room);
enum refusal access_check_pattern(struct session *session, struct bytes pattern);
/* Whether it may know of every room, as a count of them all would tell it. */
bool access_sees_all(const struct session *session);

/* Between two turns; each is borrowed until the next is adopted. In the next turns, the sessions
 * whose key is gone or whose name is banned are closed. Keys replace keys, and are never NULL. */
void access_adopt_keys(struct shard *shard, const struct keyring *keyring);
void access_adopt_bans(struct shard *shard, const struct bans *bans);

/* For the core: closes the session if that is due, and frees a name with all that hangs on it. */
void access_review(struct session *session);
void access_free_name(struct session *session, struct name *name);
