/* Tokens, rights and bans, through line chat and RESP on a fake clock. */
#include <stdio.h>
#include <stdlib.h>

#include "control/key_file.h"
#include "core/access.h"
#include "core/bans.h"
#include "core/glob.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"

#define SECRET "the secret that these tests share"
#define NEXT_SECRET "the secret that comes after that one"
#define ALL "'join':['*'],'publish':['*']"

static struct keyring keyring;

static struct keyring *fill(struct keyring *keys, const char *text)
{
	struct error error;

	keys->count = 0;
	assert_int_equal(key_file_parse(bytes_of_text(text), keys, &error), 0);
	return keys;
}

static struct rig *start(void **state)
{
	struct rig *rig = *state;

	rig->keyring = fill(&keyring, SECRET);
	rig_start(rig, 2);
	return rig;
}

/* `claims` is JSON with ' for ". The token is valid until the next call. */
static const char *signed_with(const char *secret, const char *claims)
{
	static char token[2 * TOKEN_BYTES_MAX];
	char *json = strdup(claims), *text;
	jwt_t *jwt;

	for (char *quote = json; (quote = strchr(quote, '\''));)
		*quote = '"';
	assert_int_equal(jwt_new(&jwt), 0);
	assert_int_equal(jwt_add_grants_json(jwt, json), 0);
	jwt_set_alg(jwt, JWT_ALG_HS256, (const uint8_t *)secret, (int)strlen(secret));
	text = jwt_encode_str(jwt);
	snprintf(token, sizeof(token), "%s", text);
	free(text);
	free(json);
	jwt_free(jwt);
	return token;
}

static const char *auth_line(const struct rig_stream *stream, const char *token)
{
	static char line[3 * TOKEN_BYTES_MAX];

	snprintf(line, sizeof(line), "%s %s\n",
		 stream->stream.session.listener == RIG_RESP_TCP ? "AUTH" : "/auth", token);
	return line;
}

static const char *auth(struct rig *rig, struct rig_stream *stream, const char *claims)
{
	return rig_say(rig, stream, auth_line(stream, signed_with(SECRET, claims)));
}

/* A guest if `claims` is NULL. */
static struct rig_stream *client(struct rig *rig, unsigned worker, enum rig_listener listener,
				 const char *claims)
{
	struct rig_stream *stream = rig_connect(rig, worker, listener, true);

	rig_say(rig, stream, "");
	if (claims)
		assert_contains(auth(rig, stream, claims),
				listener == RIG_RESP_TCP ? "+OK" : "* authenticated");
	return stream;
}

static enum refusal present(struct rig *rig, struct rig_stream *probe, const char *token)
{
	return access_authenticate(probe_session(rig, probe), bytes_of_text(token));
}

static void claims_are_judged_strictly(void **state)
{
	static const struct {
		const char *claims;
		enum refusal refusal;
	} cases[] = {
		{ "{'sub':'ann','aud':'x','join':null}", REFUSAL_NONE },
		{ "{'sub':'guest-star','nbf':1700000000,'exp':1700000001.5}", REFUSAL_NONE },
		{ "{'sub':'ann','exp':1e300}", REFUSAL_NONE },
		{ "{'join':['*']}", REFUSAL_TOKEN_SUBJECT },
		{ "{'sub':7}", REFUSAL_TOKEN_SUBJECT },
		{ "{'sub':'a b'}", REFUSAL_TOKEN_SUBJECT },
		{ "{'sub':'~ann'}", REFUSAL_TOKEN_SUBJECT },
		{ "{'sub':'guest-7'}", REFUSAL_TOKEN_SUBJECT },
		{ "{'sub':'ann','exp':'1'}", REFUSAL_TOKEN_CLAIMS },
		{ "{'sub':'ann','exp':null}", REFUSAL_TOKEN_CLAIMS },
		{ "{'sub':'ann','join':'*'}", REFUSAL_TOKEN_CLAIMS },
		{ "{'sub':'ann','publish':['a',1]}", REFUSAL_TOKEN_CLAIMS },
		{ "{'sub':'ann','exp':0}", REFUSAL_TOKEN_EXPIRED },
		{ "{'sub':'ann','exp':1700000000}", REFUSAL_TOKEN_EXPIRED },
		{ "{'sub':'ann','nbf':1700000001}", REFUSAL_TOKEN_EARLY },
	};
	struct rig *rig = start(state);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(
			present(rig, probe_connect(rig, 0), signed_with(SECRET, cases[i].claims)),
			cases[i].refusal);
	assert_int_equal(rig_count(rig, refused_token), ARRAY_SIZE(cases) - 3);
}

static void no_damaged_token_is_accepted(void **state)
{
	struct rig *rig = start(state);
	struct rig_stream *probe = probe_connect(rig, 0);
	char *token = strdup(signed_with(SECRET, "{'sub':'ann'}"));
	struct dice dice = dice_seeded(1);

	assert_int_equal(present(rig, probe, token), REFUSAL_NONE);
	for (size_t at = strlen(token); at--;) {
		char original = token[at];

		token[at] = (char)(original ^ (1 + dice_roll(&dice, 127)));
		assert_true(refusal_is_of_token(present(rig, probe, token)));
		token[at] = original;
	}
	for (size_t len = strlen(token); len--;) {
		token[len] = '\0';
		assert_true(refusal_is_of_token(present(rig, probe, token)));
	}
	free(token);
}

static void a_long_token_fits_whatever_the_limit_on_messages(void **state)
{
	char claims[TOKEN_BYTES_MAX];
	struct rig *rig = *state;

	rig->settings.message_bytes = 16;
	start(state);
	snprintf(claims, sizeof(claims), "{'sub':'ann','note':'%s'}", probe_filler(6000));
	client(rig, 0, RIG_CHAT_TCP, claims);
	client(rig, 0, RIG_RESP_TCP, claims);
	snprintf(claims, sizeof(claims), "{'sub':'ann','note':'%s'}", probe_filler(6200));
	assert_int_equal(present(rig, probe_connect(rig, 0), signed_with(SECRET, claims)),
			 REFUSAL_TOKEN_MALFORMED);
}

/* Base64 skips one length in four, so the lengths are searched and not computed. */
static void the_limit_on_a_token_is_exact(void **state)
{
	struct rig *rig = start(state);
	char claims[TOKEN_BYTES_MAX];
	unsigned at_the_edge = 0;

	for (size_t len = 6040; len < 6080; len++) {
		const char *token;

		snprintf(claims, sizeof(claims), "{'sub':'ann','note':'%s'}", probe_filler(len));
		token = signed_with(SECRET, claims);
		at_the_edge += strlen(token) == 8192 || strlen(token) == 8193;
		assert_int_equal(present(rig, probe_connect(rig, 0), token),
				 strlen(token) <= 8192 ? REFUSAL_NONE : REFUSAL_TOKEN_MALFORMED);
	}
	assert_int_equal(at_the_edge, 2);
}

static void rights_cover_every_command(void **state)
{
	static const char *const forbidden[] = {
		"SUBSCRIBE in.a out\n", "SSUBSCRIBE out\n",	    "PSUBSCRIBE in*\n",
		"PSUBSCRIBE *\n",	"PUBLISH in.a x\n",	    "SPUBLISH in.a x\n",
		"SET in.a x\n",		"DEL out in.a\n",	    "GET out\n",
		"PUBSUB NUMSUB out\n",	"PUBSUB SHARDNUMSUB out\n", "PUBSUB NUMPAT\n",
	};
	struct rig *rig = start(state);
	struct rig_stream *ann =
		client(rig, 0, RIG_RESP_TCP, "{'sub':'ann','join':['in.*'],'publish':['out']}");
	struct rig_stream *bob = client(rig, 1, RIG_CHAT_TCP, "{'sub':'bob','join':['in.*']}");

	rig_say(rig, client(rig, 1, RIG_RESP_TCP, NULL), "SUBSCRIBE in.a out\nSSUBSCRIBE out\n");
	assert_string_equal(rig_say(rig, ann, "SET out x\n"), "+OK\r\n");
	for (size_t i = 0; i < ARRAY_SIZE(forbidden); i++)
		assert_memory_equal(rig_say(rig, ann, forbidden[i]), "-NOPERM ", 8);
	assert_int_equal(rig_count(rig, refused_forbidden), ARRAY_SIZE(forbidden));
	assert_string_equal(rig_say(rig, ann, "PUBSUB CHANNELS\nPUBSUB SHARDCHANNELS\nDEL out\n"),
			    "*1\r\n$4\r\nin.a\r\n*0\r\n:1\r\n");
	assert_contains(rig_say(rig, ann, "INFO\n"), "yodel_rooms:0\r\n");
	assert_contains(rig_say(rig, ann, "PSUBSCRIBE in.?*\n"), ":1\r\n");
	assert_string_equal(rig_say(rig, bob, "/rooms\n"), "* rooms: in.a (1)\n");
	assert_contains(rig_say(rig, bob, "/who out\n"), "! the token's join list");
	assert_contains(rig_say(rig, bob, "/join in.a\nhello\n"), "! the token's publish list");
}

static struct bytes roll_text(struct dice *dice, uint8_t *text, size_t max, const char *alphabet)
{
	size_t len = dice_roll(dice, max + 1);

	for (size_t i = 0; i < len; i++)
		text[i] = (uint8_t)alphabet[dice_roll(dice, strlen(alphabet))];
	return bytes_of(text, len);
}

static void a_covered_pattern_matches_nothing_more(void **state UNUSED)
{
	static const char marks[] = "aab***??[]^-\\";
	struct dice dice = dice_seeded(2);
	unsigned matches = 0;

	for (unsigned round = 0; round < 100000; round++) {
		uint8_t buffers[3][6];
		struct bytes glob = roll_text(&dice, buffers[0], 5, marks);
		struct bytes pattern = roll_text(&dice, buffers[1], 6, marks);

		assert_true(glob_covers(glob, glob));
		for (unsigned i = 0; i < 50 && glob_covers(glob, pattern); i++) {
			struct bytes room = roll_text(&dice, buffers[2], 4, "aaabb*?[]^-\\");

			if (glob_matches(pattern, room)) {
				assert_true(glob_matches(glob, room));
				matches++;
			}
		}
	}
	assert_true(matches > 10000);
}

static void a_guest_cannot_pass_for_a_member_with_a_token(void **state)
{
	struct rig *rig = start(state);
	struct rig_stream *ann = client(rig, 0, RIG_CHAT_TCP, "{'sub':'ann'," ALL "}");
	struct rig_stream *guest = client(rig, 1, RIG_CHAT_TCP, NULL);
	struct rig_stream *redis = client(rig, 1, RIG_RESP_TCP, "{'sub':'ann'," ALL "}");

	assert_contains(rig_say(rig, ann, "/join a\n/nick bob\n"), "! the token's sub is");
	assert_contains(rig_say(rig, guest, "/nick ann\n/join a\nhi\n"), "* you are now ~ann\n");
	rig_say(rig, redis,
		"CLIENT SETNAME bob\nPUBLISH a 1\nRESET\nCLIENT SETNAME ann\nPUBLISH a 2\n");
	assert_string_equal(rig_take(ann),
			    "* [a] ~ann joined\n[a] ~ann: hi\n[a] ann: 1\n[a] ~ann: 2\n");
}

static void expiry_follows_the_wall_clock_and_a_new_token(void **state)
{
	struct rig *rig = start(state);
	struct rig_stream *ann = client(rig, 0, RIG_CHAT_TCP, "{'sub':'ann','exp':1700000010}");
	struct rig_stream *bob = client(rig, 0, RIG_CHAT_TCP, "{'sub':'bob','exp':1700000010}");
	struct rig_stream *cy = client(rig, 0, RIG_CHAT_TCP, "{'sub':'cy','exp':1700000010}");

	rig_advance(rig, 9950 * NS_PER_MS);
	assert_contains(auth(rig, ann, "{'sub':'bob'}"), "same sub");
	auth(rig, bob, "{'sub':'bob','exp':1700009000}");
	auth(rig, cy, "{'sub':'cy'}");
	rig_advance(rig, 200 * NS_PER_MS);
	assert_string_equal(rig_take(ann),
			    "! closing: the token has expired; try again with a new one\n");
	assert_int_equal(rig_count(rig, closed_expired), 1);
	rig->boot_wall_s += 10000;
	rig_advance(rig, 31 * NS_PER_S);
	assert_contains(rig_take(bob), "expired");
	assert_string_equal(rig_take(cy), "");
}

static void a_new_token_ends_the_memberships_that_it_does_not_grant(void **state)
{
	static const char narrow[] = "{'sub':'ann','join':['a*']}";
	struct rig *rig = start(state);
	struct rig_stream *line = client(rig, 0, RIG_CHAT_TCP, "{'sub':'ann'," ALL "}");
	struct rig_stream *redis = client(rig, 1, RIG_RESP_TCP, "{'sub':'ann'," ALL "}");
	struct rig_stream *mute = probe_member(rig, 0, "c");

	rig_say(rig, redis, "SUBSCRIBE a b\nPSUBSCRIBE *\nSSUBSCRIBE b\n");
	assert_string_equal(auth(rig, redis, narrow),
			    "*3\r\n$11\r\nunsubscribe\r\n$1\r\nb\r\n:2\r\n"
			    "*3\r\n$12\r\npunsubscribe\r\n$1\r\n*\r\n:1\r\n"
			    "*3\r\n$12\r\nsunsubscribe\r\n$1\r\nb\r\n:0\r\n+OK\r\n");
	rig_say(rig, line, "/join a\n/join b\n");
	assert_string_equal(auth(rig, line, narrow),
			    "! the new token does not grant it, so you left b\n"
			    "* authenticated as ann\n");
	probe_publish(rig, mute, "b", "lost");
	assert_string_equal(rig_take(line), "");
	assert_string_equal(rig_take(redis), "");
	present(rig, mute, signed_with(SECRET, narrow));
	rig_settle(rig);
	assert_contains(rig_take(mute), "closed: the new token does not grant");
}

static void new_rights_hold_from_the_very_next_message(void **state)
{
	struct rig *rig = start(state);
	struct rig_stream *ann = probe_connect(rig, 0);

	present(rig, ann, signed_with(SECRET, "{'sub':'ann'," ALL "}"));
	probe_draft(rig, ann, "a", "granted");
	present(rig, ann, signed_with(SECRET, "{'sub':'ann'}"));
	assert_int_equal(probe_publish(rig, ann, "a", "not").refusal, REFUSAL_MAY_NOT_PUBLISH);
	assert_int_equal(rig_count(rig, messages_published), 1);
}

static void a_remembered_token_goes_with_its_key(void **state)
{
	static struct keyring next;
	struct rig *rig = start(state);
	struct rig_stream *ann = client(rig, 0, RIG_CHAT_TCP, "{'sub':'ann'}");

	client(rig, 0, RIG_RESP_TCP, "{'sub':'ann'}");
	assert_int_equal(rig_count(rig, token_verifications), 1);
	access_adopt_keys(rig_shard(rig, 0), fill(&next, NEXT_SECRET));
	rig_advance(rig, NS_PER_S);
	assert_contains(rig_take(ann), "key was withdrawn");
	assert_contains(auth(rig, client(rig, 0, RIG_RESP_TCP, NULL), "{'sub':'ann'}"),
			"-WRONGPASS");
}

static void a_ban_lasts_for_its_time(void **state)
{
	struct rig *rig = start(state);
	struct bans *bans = bans_with(NULL, bytes_of_text("ann"), rig->now_ns + NS_PER_S, 0);
	struct rig_stream *guest = client(rig, 0, RIG_CHAT_TCP, NULL);

	access_adopt_bans(rig_shard(rig, 0), bans);
	assert_string_equal(rig_say(rig, guest, "/nick ann\n"), "! that name is banned\n");
	assert_string_equal(auth(rig, guest, "{'sub':'ann'}"), "! that name is banned\n");
	rig_advance(rig, NS_PER_S);
	assert_contains(auth(rig, guest, "{'sub':'ann'}"), "* authenticated");
	access_adopt_bans(rig_shard(rig, 0), NULL);
	free(bans);
}

static const char *numbered_token(unsigned number)
{
	char claims[32];

	snprintf(claims, sizeof(claims), "{'sub':'u%u'}", number);
	return signed_with(SECRET, claims);
}

static void a_crowd_takes_turns_while_members_are_served(void **state)
{
	struct rig *rig = start(state);
	struct rig_stream *member = client(rig, 0, RIG_RESP_TCP, "{'sub':'ann'}");
	struct rig_stream *crowd[3 * VERIFIER_TURN_COST];

	for (unsigned i = 0; i < ARRAY_SIZE(crowd); i++)
		crowd[i] = client(rig, 0, RIG_RESP_TCP, NULL);
	for (unsigned i = 0; i < ARRAY_SIZE(crowd); i++)
		stream_received(&crowd[i]->stream,
				bytes_of_text(auth_line(crowd[i], numbered_token(i))));
	stream_received(&member->stream, bytes_of_text("PING\n"));
	assert_int_equal(rig_count(rig, token_verifications), 1 + VERIFIER_TURN_COST);
	assert_int_equal(rig_count(rig, resp_commands), 2 + VERIFIER_TURN_COST);
	rig_settle(rig);
	for (unsigned i = 0; i < ARRAY_SIZE(crowd); i++)
		assert_string_equal(rig_take(crowd[i]), "+OK\r\n");
}

static void send_forgeries(struct rig_stream *stream, unsigned count)
{
	const char *line = auth_line(stream, signed_with(NEXT_SECRET, "{'sub':'eve'}"));

	while (count--)
		stream_received(&stream->stream, bytes_of_text(line));
}

/* A stranger's forgeries wait in line, and a member's use up each turn before the line moves. */
static void forgeries_keep_nobody_out(void **state)
{
	static const char *const forgers[] = { NULL, "{'sub':'eve'}" };
	struct rig *rig = start(state);

	for (unsigned i = 0; i < ARRAY_SIZE(forgers); i++) {
		struct rig_stream *forger = client(rig, 0, RIG_RESP_TCP, forgers[i]);
		struct rig_stream *ann = client(rig, 0, RIG_RESP_TCP, NULL);

		send_forgeries(forger, 2 * VERIFIER_TURN_COST);
		stream_received(&ann->stream, bytes_of_text(auth_line(ann, numbered_token(i))));
		assert_null(access_pass(&ann->stream.session));
		for (unsigned turn = 0; turn < 3; turn++) {
			struct shard *shard = rig_shard(rig, 0);

			send_forgeries(forger, 2 * VERIFIER_TURN_COST);
			shard_end_turn(shard);
		}
		assert_non_null(access_pass(&ann->stream.session));
		rig_settle(rig);
	}
}

static void those_that_cannot_wait_are_told_to_try_again(void **state)
{
	struct rig *rig = start(state);
	struct session *session = probe_session(rig, probe_connect(rig, 0));
	struct bytes forged = bytes_of_text(signed_with(NEXT_SECRET, "{'sub':'ann'}"));

	for (unsigned i = 0; i < VERIFIER_TURN_COST_MAX; i++)
		assert_int_equal(access_authenticate(session, forged), REFUSAL_TOKEN_SIGNATURE);
	assert_int_equal(access_authenticate(session, forged), REFUSAL_BUSY);
	rig_turn(rig, 0);
	assert_int_equal(access_authenticate(session, forged), REFUSAL_TOKEN_SIGNATURE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(claims_are_judged_strictly),
		rig_test(no_damaged_token_is_accepted),
		rig_test(a_long_token_fits_whatever_the_limit_on_messages),
		rig_test(the_limit_on_a_token_is_exact),
		rig_test(rights_cover_every_command),
		cmocka_unit_test(a_covered_pattern_matches_nothing_more),
		rig_test(a_guest_cannot_pass_for_a_member_with_a_token),
		rig_test(expiry_follows_the_wall_clock_and_a_new_token),
		rig_test(a_new_token_ends_the_memberships_that_it_does_not_grant),
		rig_test(new_rights_hold_from_the_very_next_message),
		rig_test(a_remembered_token_goes_with_its_key),
		rig_test(a_ban_lasts_for_its_time),
		rig_test(a_crowd_takes_turns_while_members_are_served),
		rig_test(forgeries_keep_nobody_out),
		rig_test(those_that_cannot_wait_are_told_to_try_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
