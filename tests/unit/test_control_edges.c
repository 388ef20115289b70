/* The control socket's limits in docs/limits.md that a client would take minutes to reach. */
#include <stdio.h>
#include <stdlib.h>

#include "control/yodeld/ban_handler.h"
#include "control/yodeld/daemon.h"
#include "core/bans.h"
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"

static struct bans *numbered_bans(size_t count)
{
	struct bans *bans = calloc(1, sizeof(*bans) + count * sizeof(struct ban));

	assert_non_null(bans);
	for (; bans->count < count; bans->count++) {
		struct ban *ban = &bans->items[bans->count];

		ban->until_ns = NEVER;
		ban->len =
			(uint8_t)snprintf((char *)ban->name, MEMBER_NAME_MAX, "%05zu", bans->count);
	}
	return bans;
}

static struct error ask(rpc_handler *handler, struct daemon *daemon, const char *name)
{
	json_t *params = json_pack("{ss}", "name", name);
	struct rpc_call call = { .params = params };

	handler(daemon, &call);
	json_decref(call.result);
	json_decref(params);
	return call.error;
}

static void bans(void **state UNUSED)
{
	static struct hub no_shards;
	static struct daemon daemon;
	struct error error;

	assert_int_equal(workers_start(&(struct workers_setup){ .hub = &no_shards },
				       &daemon.workers, &error),
			 0);
	daemon.bans = numbered_bans(10000 - 1);
	assert_string_equal(ask(handle_ban, &daemon, "ann").text, "");
	assert_contains(ask(handle_ban, &daemon, "bob").text, "10000 names are banned");
	assert_int_equal(daemon.bans->count, 10000);
	assert_string_equal(ask(handle_ban, &daemon, "ann").text, "");
	assert_string_equal(ask(handle_unban, &daemon, "ann").text, "");
	assert_string_equal(ask(handle_ban, &daemon, "bob").text, "");
	workers_stop(daemon.workers);
	free(daemon.bans);
}

static void assert_sent_as(const char *text, size_t len)
{
	json_t *sent = rpc_text(text);

	assert_int_equal(json_string_length(sent), len);
	json_decref(sent);
}

static void a_text_in_an_answer(void **state UNUSED)
{
	char text[2050] = "";

	assert_sent_as(probe_filler(2048), 2048);
	assert_sent_as(probe_filler(2049), 2048);
	snprintf(text, sizeof(text), "%s\xc3\xa9", probe_filler(2047));
	assert_sent_as(text, 2047 + strlen("\\xc3"));
	memset(text, 0xff, sizeof(text) - 1);
	assert_sent_as(text, 2048 * strlen("\\xff"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bans),
		cmocka_unit_test(a_text_in_an_answer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
