#include "core/access.h"

#include "core/bans.h"
#include "core/member.h"
#include "core/shard.h"

/* The wall clock can jump, so it is looked at this often. It has no fractions, so in a token's last
 * second it is looked at more often still. */
#define EXPIRY_LOOK_S 30
#define LAST_SECOND_LOOK_NS (100 * NS_PER_MS)

/* What a token adds to a session. It hangs on the name, so that other sessions pay nothing. Other
 * workers read only the name, which a new token leaves as it is. */
struct bearer {
	struct timer expiry;
	struct session *session;
	struct pass *pass;
	struct name name;
};

static struct bearer *bearer_of(struct name *name)
{
	return name_is_vouched(name) ? container_of(name, struct bearer, name) : NULL;
}

const struct pass *access_pass(const struct session *session)
{
	const struct bearer *bearer = bearer_of(session->name);

	return bearer ? bearer->pass : NULL;
}

uint32_t access_seconds_left(const struct session *session)
{
	const struct pass *pass = access_pass(session);

	if (!pass || pass->expires_s == INT64_MAX)
		return 0;
	return (uint32_t)MAX(MIN(pass->expires_s - session->shard->wall_s, UINT32_MAX), 1);
}

static void watch_expiry(struct timer *timer)
{
	struct bearer *bearer = container_of(timer, struct bearer, expiry);
	struct shard *shard = bearer->session->shard;
	int64_t left_s;

	timer_cancel(timer);
	if (bearer->pass->expires_s == INT64_MAX)
		return;
	left_s = bearer->pass->expires_s - shard->wall_s;
	if (left_s <= 0)
		session_close(bearer->session, CLOSE_TOKEN_EXPIRED);
	else if (left_s == 1)
		wheel_arm(&shard->wheel, timer, shard->now_ns + LAST_SECOND_LOOK_NS);
	else
		wheel_arm(&shard->wheel, timer,
			  shard->now_ns + (uint64_t)MIN(left_s - 1, EXPIRY_LOOK_S) * NS_PER_S);
}

static enum refusal judge(const struct session *session, const struct pass *pass)
{
	const struct shard *shard = session->shard;
	const struct pass *earlier = access_pass(session);

	if (pass->expires_s <= shard->wall_s)
		return REFUSAL_TOKEN_EXPIRED;
	if (pass->not_before_s > shard->wall_s)
		return REFUSAL_TOKEN_EARLY;
	if (earlier && !bytes_equal(pass_name(earlier), pass_name(pass)))
		return REFUSAL_TOKEN_OTHER_NAME;
	if (bans_cover(shard->bans, pass_name(pass), shard->now_ns))
		return REFUSAL_BANNED;
	return REFUSAL_NONE;
}

/* With no pass yet. NULL when out of memory. */
static struct bearer *bearer_new(struct session *session, struct bytes name)
{
	struct bearer *bearer = session_alloc(session, sizeof(*bearer) + name.len);

	if (!bearer)
		return NULL;
	*bearer = (struct bearer){ .session = session,
				   .name = { .len = (uint8_t)name.len, .is_vouched = true } };
	bytes_copy(bearer->name.text, name);
	timer_init(&bearer->expiry, watch_expiry);
	return bearer;
}

static void evict(struct member *member)
{
	struct session *session = member->session;
	enum space space = member_space(member);
	uint8_t copy[ROOM_NAME_MAX]; /* since leaving may free the member's own */
	struct bytes room = bytes_of(copy, member_room(member).len);

	shard_count(session->shard, evictions, 1);
	bytes_copy(copy, member_room(member));
	member_leave(session, room, space);
	if (session->codec->evicted)
		session->codec->evicted(session, room, space);
	else
		session_close(session, CLOSE_RIGHTS_LOST);
}

static void evict_ungranted(struct session *session, const struct pass *pass)
{
	list_for_each (node, &session->members) {
		struct member *member = container_of(node, struct member, in_session);
		struct bytes room = member_room(member);

		if (member_space(member) == SPACE_PATTERNS ? !pass_grants_pattern(pass, room)
							   : !pass_grants(pass, RIGHT_JOIN, room))
			evict(member);
	}
	shard_spend(session, session->member_count);
}

/* The name changes last, so that it is not announced in the rooms that the session must leave. */
static enum refusal admit(struct session *session, const struct pass *pass)
{
	struct bearer *bearer = bearer_of(session->name);
	struct pass *copy = session_alloc(session, pass_size(pass));

	if (copy && !bearer)
		bearer = bearer_new(session, pass_name(pass));
	if (!copy || !bearer) {
		session_free(session, copy);
		return REFUSAL_NO_MEMORY;
	}
	memcpy(copy, pass, pass_size(pass));
	session_free(session, bearer->pass);
	bearer->pass = copy;
	watch_expiry(&bearer->expiry);
	evict_ungranted(session, copy);
	if (session->name != &bearer->name)
		session_adopt_name(session, &bearer->name);
	shard_count(session->shard, tokens_accepted, !dossier_is_rerun(session));
	return REFUSAL_NONE;
}

enum refusal access_authenticate(struct session *session, struct bytes token)
{
	const struct pass *pass;
	enum refusal refusal;

	publish_settle(session);
	refusal = verifier_check(session->shard, token, &pass);
	if (!refusal)
		refusal = judge(session, pass);
	return refuse(session->shard, refusal ? refusal : admit(session, pass));
}

void access_drop(struct session *session)
{
	if (!name_is_vouched(session->name))
		return;
	publish_settle(session);
	session_adopt_name(session, NULL);
}

void access_free_name(struct session *session, struct name *name)
{
	struct bearer *bearer = bearer_of(name);

	if (!bearer) {
		heap_free(&session->shard->heap, name);
		return;
	}
	timer_cancel(&bearer->expiry);
	session_free(session, bearer->pass);
	session_free(session, bearer);
}

enum refusal access_check_right(struct session *session, enum right right, struct bytes room)
{
	enum refusal refusal = session_check_room(session, room);
	const struct pass *pass = access_pass(session);

	if (refusal || !pass || pass_grants(pass, right, room))
		return refusal;
	return refuse(session->shard,
		      right == RIGHT_JOIN ? REFUSAL_MAY_NOT_JOIN : REFUSAL_MAY_NOT_PUBLISH);
}

enum refusal access_check_pattern(struct session *session, struct bytes pattern)
{
	enum refusal refusal = session_check_room(session, pattern);
	const struct pass *pass = access_pass(session);

	if (refusal || !pass || pass_grants_pattern(pass, pattern))
		return refusal;
	return refuse(session->shard, REFUSAL_MAY_NOT_JOIN);
}

bool access_sees_all(const struct session *session)
{
	const struct pass *pass = access_pass(session);

	return pass ? pass_grants_pattern(pass, bytes_of_text("*")) : session->may_use_rooms;
}

void access_review(struct session *session)
{
	const struct shard *shard = session->shard;
	const struct pass *pass = access_pass(session);
	uint8_t spare[MEMBER_NAME_MAX];

	if (bans_cover(shard->bans, session_name(session, spare), shard->now_ns))
		session_close(session, CLOSE_BANNED);
	else if (pass && !keyring_has(shard->verifier.keyring, pass->key_id))
		session_close(session, CLOSE_KEY_WITHDRAWN);
}

void access_adopt_keys(struct shard *shard, const struct keyring *keyring)
{
	verifier_adopt(shard, keyring);
	screen_review_sessions(shard);
}

void access_adopt_bans(struct shard *shard, const struct bans *bans)
{
	shard->bans = bans;
	screen_review_sessions(shard);
}
