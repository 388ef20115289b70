#include "tests/unit/support/pipeline.h"

#include <regex.h>

#include "tests/unit/support/dice.h"
#include "tests/unit/support/fake_link.h"
#include "tests/unit/support/unit.h"

#define SEEDS 40
#define REQUESTS 40
#define PIECE_MAX 400

static void put_one_of(const struct pipeline *pipeline, const char *const *choices,
		       struct dice *dice, struct writer *out)
{
	size_t count = 1;
	const char *choice;

	while (choices[count])
		count++;
	choice = choices[dice_roll(dice, count)];
	if (pipeline->put)
		pipeline->put(out, choice);
	else
		writer_text(out, choice);
}

static struct bytes compose(const struct pipeline *pipeline, struct dice *dice)
{
	static uint8_t buffer[64 * KIB];
	struct writer out = writer_over(buffer, sizeof(buffer));

	for (unsigned i = 0; i < REQUESTS; i++)
		put_one_of(pipeline, pipeline->requests, dice, &out);
	if (dice_chance(dice, 80))
		put_one_of(pipeline, pipeline->endings, dice, &out);
	assert_true(writer_fits(&out));
	return writer_bytes(&out);
}

/* Leaves out positions, and the lengths that depend on them. */
static char *without_positions(const char *text)
{
	char *copy = strdup(text);
	regmatch_t match;
	regex_t regex;

	assert_non_null(copy);
	assert_int_equal(regcomp(&regex, "[0-9a-f]{16}-[0-9]+|Length: [0-9]+", REG_EXTENDED), 0);
	for (char *at = copy; regexec(&regex, at, 1, &match, 0) == 0; at += match.rm_so)
		memmove(at + match.rm_so, at + match.rm_eo, strlen(at + match.rm_eo) + 1);
	regfree(&regex);
	return copy;
}

static void let_time_pass(struct rig *rig, struct dice *dice)
{
	rig_settle(rig);
	while (rig->uplink && dice_chance(dice, 70)) {
		if (dice_chance(dice, 15))
			fake_link_relay();
		else
			fake_link_answer(dice_roll(dice, DESK_COUNT), REFUSAL_NONE);
	}
}

static void send_in_pieces(struct rig *rig, struct rig_stream *client, struct bytes input,
			   struct dice dice)
{
	while (input.len && !client->is_gone) {
		size_t len = 1 + dice_roll(&dice, MIN(input.len, PIECE_MAX));

		stream_received(&client->stream, bytes_of(input.data, len));
		input = bytes_after(input, len);
		let_time_pass(rig, &dice);
	}
	if (!client->is_gone)
		stream_ended(&client->stream);
	for (unsigned i = 0; i < 100000 && !client->is_gone; i++)
		let_time_pass(rig, &dice);
	assert_true(client->is_gone);
}

struct outcome {
	char *replies;
	uint64_t requests, refusals;
};

static struct outcome run(const struct pipeline *pipeline, uint32_t seed, bool is_shared)
{
	static struct rig rig;
	struct dice dice = dice_seeded(seed);
	struct bytes input = compose(pipeline, &dice);
	struct rig_stream *client;
	struct outcome outcome;

	rig_init(&rig);
	rig.settings.message_bytes = KIB;
	if (is_shared)
		fake_link_attach(&rig);
	rig_start(&rig, 2);
	rig_say(&rig, rig_connect(&rig, 0, RIG_RESP_TCP, true), "PUBLISH sa 0\nPUBLISH sb 0\n");
	if (is_shared)
		fake_link_serve();
	client = rig_connect(&rig, 1, pipeline->listener, true);
	if (pipeline->opening)
		rig_say(&rig, client, pipeline->opening);
	send_in_pieces(&rig, client, input, dice);
	outcome = (struct outcome){
		without_positions(pipeline->take ? pipeline->take(client) : rig_take(client)),
		rig_count(&rig, http_requests) + rig_count(&rig, resp_commands) +
			rig_count(&rig, joins) + rig_count(&rig, messages_published),
		rig_count(&rig, refused_bad_request) + rig_count(&rig, refused_too_large) +
			rig_count(&rig, http_errors) + rig_count(&rig, closed_protocol),
	};
	if (is_shared)
		fake_link_stop();
	else
		rig_stop(&rig);
	return outcome;
}

void pipeline_check(const struct pipeline *pipeline)
{
	for (uint32_t seed = 1; seed <= SEEDS; seed++) {
		struct outcome local = run(pipeline, seed, false),
			       shared = run(pipeline, seed, true);

		if (strcmp(local.replies, shared.replies) != 0)
			print_error("with seed %u:\n", seed);
		assert_string_equal(shared.replies, local.replies);
		assert_int_equal(shared.requests, local.requests);
		assert_int_equal(shared.refusals, local.refusals);
		free(local.replies);
		free(shared.replies);
	}
}
