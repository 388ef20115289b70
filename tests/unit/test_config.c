#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "control/config/config.h"
#include "control/config/keys.h"

/* The overrides, up to a NULL. */
#define WITH(...) ((const char *const[]){ __VA_ARGS__, NULL })

static struct config *config;
static struct error error;

static int release(void **state UNUSED)
{
	if (config)
		config_free(config);
	config = NULL;
	return 0;
}

/* `file` is the file's content, or NULL for no file. */
static int try_load(const char *file, const char *const *overrides)
{
	static char path[32];
	struct config_source source = { file ? path : NULL, overrides, 0 };
	int fd = memfd_create("yodel.ini", 0), status;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	dprintf(fd, "%s", file ? file : "");
	while (overrides && overrides[source.override_count])
		source.override_count++;
	release(NULL);
	status = config_load(&source, &config, &error);
	close(fd);
	return status;
}

static void load(const char *file, const char *const *overrides)
{
	if (try_load(file, overrides))
		fail_msg("%s", error.text);
}

static void assert_refused(const char *file, const char *const *overrides, const char *message)
{
	if (try_load(file, overrides) == 0)
		fail_msg("accepted, instead of: %s", message);
	if (!strstr(error.text, message))
		fail_msg("'%s' lacks '%s'", error.text, message);
}

static void defaults_serve_loopback_on_uring(void **state UNUSED)
{
	load(NULL, NULL);
	assert_int_equal(config->mode, MODE_URING);
	assert_true(config->fallback);
	assert_int_equal(config->control_group, -1);
	assert_int_equal(config->listener_count, 7);
	for (unsigned i = 0; i < config->listener_count; i++) {
		assert_int_equal(config->listeners[i].index, i);
		assert_true(ip_is_loopback(&config->listeners[i].endpoint.ip));
		assert_int_equal(config->listeners[i].anonymous, ANONYMOUS_LOCAL);
	}
	assert_int_equal(config->settings.message_bytes, MIB);
	assert_int_equal(config->settings.room_defaults.delivery, DELIVERY_ALL);
}

static void files_as_people_save_them_read_the_same(void **state UNUSED)
{
	static const char *const files[] = {
		"[server]\npoll = busy\ncontrol = /run/A b\n",
		"[server]\r\npoll = busy\r\ncontrol = /run/A b\r\n",
		"; a comment\r[server]\rpoll = busy\rcontrol = /run/A b\r",
		"\xef\xbb\xbf[server]\npoll = busy\ncontrol = /run/A b",
		"[SERVER]\nPoll = Busy\nCONTROL = /run/A b\n",
		"  [ server ]\npoll=busy  \n\n\t  control\t=\t/run/A b\n",
		"[server] ; [x]\npoll = busy ; spin\n# control = /x\ncontrol = /run/A b\t# here\n",
		"[server]\npoll = 'busy'\ncontrol = \"/run/A b\" ; quoted\ncpus = ; none\n",
		"[server]\npoll: busy\n[log]\n[server]\ncontrol: /run/A b\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		load(files[i], NULL);
		assert_int_equal(config->poll, POLL_BUSY);
		assert_string_equal(config->control_path, "/run/A b");
	}
}

static void a_clusters_values_and_globs_keep_their_case(void **state UNUSED)
{
	const struct cluster_options *cluster;

	load("\ufeff [CLUSTER] ; x\r\n\tNATS = \"nats://Ann:P#w;d@Host\" # y\r\n Stream = Prod\r\n"
	     "Rooms = Game.*\tb \r\n\ufeff[Room Game.*]\r\n  DELIVERY = Latest",
	     NULL);
	cluster = &config->cluster.options;
	assert_string_equal(cluster->urls[0], "nats://Ann:P#w;d@Host");
	assert_string_equal(cluster->stream, "Prod");
	assert_int_equal(cluster->glob_count, 2);
	assert_true(bytes_equal(cluster->globs[0], bytes_of_text("Game.*")));
	assert_string_equal(config->settings.room_rules[0].glob, "Game.*");
	assert_int_equal(config->settings.room_rules[0].policy.delivery, DELIVERY_LATEST);
}

static void assert_refused_discreetly(const char *file, const char *const *overrides)
{
	assert_int_not_equal(try_load(file, overrides), 0);
	if (strstr(error.text, "hush"))
		fail_msg("%s", error.text);
}

static void no_slip_shows_a_login(void **state UNUSED)
{
	static const char *const slips[][2] = {
		{ "[cluster]\nnats nats://", "" },
		{ "[cluster]\nnats = \"nats://", "" },
		{ "[cluster]\nnats = 'NATS://", "\"" },
		{ "[cluster]\nnats = nats://", ";x" },
		{ "[cluster]\nnats = nats://a@b\n  tls://", "" },
		{ "[cluster]\nnats = nats://a@b\n  nats://", "" },
		{ "[cluster]\nnat = nats://", "" },
		{ "[cluster] nats = nats://", "" },
		{ "nats = nats://", "" },
		{ "cluster.nat=nats://", "" },
		{ "cluster.nats=\"nats://", "" },
		{ "cluster.nats nats://", "" },
		{ "nats://", "" },
	};
	char long_token[300], text[400];
	const char *logins[] = { "ann:hush",	  "ann:hush#hush", "ann:hush ;hush", "hush==",
				 "ann:hush,hush", "ann:hush hush", long_token };

	snprintf(long_token, sizeof(long_token), "hush%0250d", 0);
	for (size_t i = 0; i < ARRAY_SIZE(slips); i++)
		for (size_t j = 0; j < ARRAY_SIZE(logins); j++) {
			snprintf(text, sizeof(text), "%s%s@host:4222%s", slips[i][0], logins[j],
				 slips[i][1]);
			assert_refused_discreetly(text, NULL);
			assert_refused_discreetly(NULL, WITH(text));
		}
	assert_refused_discreetly("[cluster]\nnats hush@host:4222", NULL);
	assert_refused_discreetly("[cluster]\ncredentials = nats://ann:hush@host", NULL);
}

static void long_lines_are_read_whole(void **state UNUSED)
{
	static char file[300000];

	snprintf(file, sizeof(file), "[dpdk]\n;%100000s\neal = a%100000s\n", "eal = x", "z");
	load(file, NULL);
	assert_int_equal(strlen(config->bypass.dpdk_eal), 100001);
	for (int len = 1; len < 900; len++) { /* across the sizes at which inih's buffer grows */
		snprintf(file, sizeof(file), "[dpdk]\neal = %0*d\n", len, 0);
		load(file, NULL);
		assert_int_equal(strlen(config->bypass.dpdk_eal), len);
	}
}

static void ambiguous_files_are_refused_at_their_line(void **state UNUSED)
{
	assert_refused("[log]\r\nlevel = info\r\n\r\nLEVEL = debug", NULL,
		       ":4: log.level is already set on line 2");
	assert_refused("[server]\ncontrol =\u00a0/a", NULL, ":2: the line has a no-break space");
	assert_refused("level = info", NULL, ":1: 'level' is in no section");
	assert_refused("[log]\nlevel debug", NULL, ":2: 'level debug' is not KEY = VALUE");
	assert_refused("[log] level = debug", NULL, ":1: '[log] level = debug' does not end in");
	assert_refused("[server]\ncontrol = /a; b", NULL, ":2: ';' may or may not start a comment");
	assert_refused("[server]\ncontrol = \"/a ;b\"", NULL, ":2: the quote that opens");
	assert_refused("[server]\ncontrol = \"", NULL, ":2: the quote that opens");
}

static void unknown_names_get_the_nearest_known(void **state UNUSED)
{
	assert_refused("[server]\n\nwrokers = 2", NULL,
		       ":3: unknown key server.wrokers; the nearest known is server.workers");
	assert_refused("[server]\nbacklog = 1M", NULL, "the nearest known is limits.backlog");
	assert_refused("[limit]", NULL,
		       ":1: unknown section [limit]; the nearest known is [limits]");
	assert_refused(NULL, WITH("limit.memory=1G"), "the nearest known is limits.memory");
	assert_refused(NULL, WITH("workers=2"), "-o workers=2: expected SECTION.KEY=VALUE");
	assert_refused(NULL, WITH("server.workers"), "expected SECTION.KEY=VALUE");
}

static void wrong_values_say_what_is_right(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "server.workers=0",
		  "-o server.workers: '0' is not auto, or a number from 1 to 64" },
		{ "server.mode=", "'' is not auto, uring, epoll, xdp or dpdk" },
		{ "server.fallback=maybe", "is not yes or no" },
		{ "server.cpus=3-1", "is not a list of CPUs" },
		{ "server.cpus=1023", "server.cpus: CPU 1023 is absent" },
		{ "server.control=@", "is not a path or an abstract @name" },
		{ "server.control_group=no such group", "is not the name or number of a group" },
		{ "limits.message=65M", "is not a size from 1 to 64M" },
		{ "limits.idle=10", "with us, ms, s, m or h" },
		{ "uring.buffers=3", "is not a power of two" },
		{ "datagram.size=639", "from 640 to 1472" },
		{ "room a.delivery=", "'' is not all or latest" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(NULL, WITH(cases[i][0]), cases[i][1]);
	assert_refused("[limits]\nrooms = many", NULL, ":2: limits.rooms: 'many' is not a number");
}

static void the_last_override_wins(void **state UNUSED)
{
	load("[limits]\nrooms = many", WITH("limits.rooms=2", " Limits.Rooms = 3 "));
	assert_int_equal(config->settings.rooms, 3);
}

static void a_message_must_fit_the_backlog(void **state UNUSED)
{
	load(NULL, WITH("limits.backlog=64K"));
	assert_int_equal(config->settings.message_bytes, 64 * KIB);
	assert_refused(NULL, WITH("limits.backlog=64K", "limits.message=65K"),
		       "limits.message: 65K is above limits.backlog, 64K");
	assert_refused(NULL, WITH("limits.message=9M"), "9M is above limits.backlog, 8M");
}

static void a_listen_section_starts_from_nothing(void **state UNUSED)
{
	load("[listen]", NULL);
	assert_int_equal(config->listener_count, 0);
	load("[listen]\nchat = tcp://[::]:7", WITH("listen.echo=udp://0.0.0.0:8"));
	assert_int_equal(config->listener_count, 2);
	load(NULL, WITH("listen.echo=", "listen.resp=", "listen.http=", "listen.admin="));
	assert_int_equal(config->listener_count, 2);
	assert_ptr_equal(config->listeners[0].service, &services[SERVICE_CHAT]);
	assert_refused(NULL, WITH("listen.admin=udp://127.0.0.1:9081"), "not served on datagrams");
}

static void urls_carry_their_options(void **state UNUSED)
{
	const struct listener *listeners;

	load("[listen]\nchat = UDP://[::1]:9?anonymous=all\tunix:/run/C?mode=0660&group=root "
	     "unix:@c",
	     WITH("auth.anonymous=none"));
	listeners = config->listeners;
	assert_int_equal(listeners[0].kind, LISTENER_UDP);
	assert_string_equal(endpoint_text(&listeners[0].endpoint).text, "[::1]:9");
	assert_string_equal(listeners[0].url, "UDP://[::1]:9?anonymous=all");
	assert_int_equal(listeners[0].anonymous, ANONYMOUS_ALL);
	assert_int_equal(listeners[1].anonymous, ANONYMOUS_NONE);
	assert_string_equal(listeners[1].path, "/run/C");
	assert_int_equal(listeners[1].file_mode, 0660);
	assert_int_equal(listeners[1].file_group, 0);
	assert_string_equal(listeners[2].path, "@c");
	assert_int_equal(listeners[2].file_mode, -1);
}

static void wrong_urls_are_refused(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "listen.echo=127.0.0.1:7", "a listener is tcp://HOST:PORT" },
		{ "listen.echo=tcp://127.0.0.1", "a port from 1 to 65535" },
		{ "listen.echo=tcp://127.0.0.1:65536", "a port from 1 to 65535" },
		{ "listen.echo=tcp://localhost:7", "a numeric address" },
		{ "listen.echo=tcp://:7", "a numeric address" },
		{ "listen.echo=tcp://::1:7", "a numeric address" },
		{ "listen.echo=udp://224.0.0.1:7", "multicast" },
		{ "listen.echo=unix:", "the path is missing" },
		{ "listen.echo=unix:/a, unix:/b", "no commas" },
		{ "listen.echo=unix:/a,unix:/b", "no commas" },
		{ "listen.echo=dtls://[::1]:7", "needs a certificate" },
		{ "listen.echo=udp://[::1]:7?proxy=yes", "only a stream has a PROXY header" },
		{ "listen.echo=tcp://[::1]:7?anon=all", "unknown option 'anon'" },
		{ "listen.echo=tcp://[::1]:7?anonymous", "?NAME=VALUE" },
		{ "listen.echo=unix:/a?anonymous=none&anonymous=all", "given twice" },
		{ "listen.echo=unix:@a?mode=0600", "only a socket file has a mode" },
		{ "listen.echo=unix:/a?mode=0999", "octal" },
		{ "listen.echo=tcp://0.0.0.0:9002", "overlaps tcp://0.0.0.0:9002 of listen.echo" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(NULL, WITH(cases[i][0]), cases[i][1]);
	assert_refused(NULL, WITH("listen.echo=unix:@a", "server.control=@a"),
		       "server.control has");
}

/* `count` items after `start`, each with its number in place of any #. The caller frees it. */
static char *repeated(const char *start, const char *item, unsigned count)
{
	int before = (int)strcspn(item, "#");
	size_t len;
	char *text;
	FILE *out = open_memstream(&text, &len);

	fputs(start, out);
	for (unsigned i = 0; i < count; i++)
		if (item[before])
			fprintf(out, "%.*s%u%s", before, item, i, item + before + 1);
		else
			fputs(item, out);
	fclose(out);
	return text;
}

static void each_limit_on_a_list_or_a_length_is_exact(void **state UNUSED)
{
	static const struct {
		const char *start, *item;
		unsigned most;
		const char *refusal;
	} limits[] = {
		{ "[listen]\necho =", " unix:@#", 64, "unix:@64: more than 64 listeners" },
		{ "", "[room #]\n", 1024, ":1025: more than 1024 room sections" },
		{ "[http]\norigins =", " https://h#", 64, "up to 64 origins" },
		{ "[http]\norigins = https://", "x", 299 - 8, "up to 64 origins" },
		{ "[http]\ntrusted_proxies =", " 2001:db8::#", 1024, "up to 1024 addresses" },
		{ "[listen]\necho = udp://192.0.2.1:7\n[dpdk]\ndevice = net_memif0\n"
		  "address = 192.0.2.1/24",
		  " 2001:db8::1#/64", 63, "at most 64 addresses" },
		{ "[server]\ncontrol = /", "x", 106, "at most 107 bytes" },
		{ "[cluster]\nnats =", " nats://h#", 32, "more than 32 URLs" },
		{ "[cluster]\nnats = nats://", "x", 2048 - 7, "URL 1 is longer than 2048 bytes" },
		{ "[cluster]\nrooms =", " r#", 64, "at most 64 globs" },
		{ "[cluster]\nrooms = ", "x", 256, "at most 256 bytes" },
		{ "[cluster]\nstream = ", "x", 32, "1 to 32 letters" },
		{ "[cluster]\nname = ", "x", 64, "at most 64 letters" },
		{ "", "; sixteen bytes\n", MIB, "larger than 16M" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		char *fits = repeated(limits[i].start, limits[i].item, limits[i].most);
		char *over = repeated(limits[i].start, limits[i].item, limits[i].most + 1);

		load(fits, NULL);
		assert_refused(over, NULL, limits[i].refusal);
		free(fits);
		free(over);
	}
}

static bool takes(const struct key *key, uint64_t number)
{
	bool is_time = key->form.type == VALUE_TIME;
	uint64_t parsed;
	char text[32];

	snprintf(text, sizeof(text), "%" PRIu64 "%s", number, is_time ? "us" : "");
	return value_parse(&key->form, text, &parsed, &error) == 0;
}

static void every_number_is_taken_up_to_the_ends_of_its_range(void **state UNUSED)
{
	unsigned tried = 0;

	for (const struct key *key = keys; key < keys + key_count; key++) {
		uint64_t unit = key->form.type == VALUE_TIME ? NS_PER_US : 1;
		uint64_t least = key->form.min / unit, most = key->form.max / unit;

		if (!most)
			continue;
		if (!takes(key, least) || !takes(key, most) || takes(key, most + 1) ||
		    (least && takes(key, least - 1)))
			fail_msg("%s.%s", key->section, key->name);
		tried++;
	}
	assert_true(tried > 40);
}

#define LONG_GLOB "a.name.that.is.longer.than.any.section.that.inih.keeps.*"

static void room_globs_are_kept_exactly(void **state UNUSED)
{
	static const char *const globs[] = { "Game.[A-C]", "game.[a-c]", LONG_GLOB, " a]b " };

	load("[ROOM Game.[A-C]] ; [x]\n[room\tgame.[a-c]]\n[room " LONG_GLOB "]\n[room ' a]b ']",
	     NULL);
	assert_int_equal(config->settings.room_rule_count, ARRAY_SIZE(globs));
	for (size_t i = 0; i < ARRAY_SIZE(globs); i++)
		assert_string_equal(config->settings.room_rules[i].glob, globs[i]);
	assert_refused("[room]", NULL, "needs a glob");
	assert_refused("[room a[bc]", NULL, "leaves a '[' open");
	assert_refused("[room a]\nage = 1s\n[room a]\nage = 2s", NULL, "already set on line 2");
}

static void rooms_inherit_and_overrides_come_first(void **state UNUSED)
{
	const struct room_rule *rules;

	load("[room *]\nmessages = 5\n[history]\nage = 3s",
	     WITH("room k=v.*.delivery=latest", "room b.age=1s", "room *.messages=6"));
	rules = config->settings.room_rules;
	assert_int_equal(config->settings.room_rule_count, 3);
	assert_string_equal(rules[0].glob, "k=v.*");
	assert_int_equal(rules[0].policy.delivery, DELIVERY_LATEST);
	assert_int_equal(rules[0].policy.history_messages, 100);
	assert_string_equal(rules[1].glob, "b");
	assert_int_equal(rules[2].policy.history_messages, 6);
	assert_int_equal(rules[2].policy.history_age_ns, 3 * NS_PER_S);
	assert_int_equal(rules[2].policy.delivery, DELIVERY_ALL);
}

#define DEVICE "[dpdk]\ndevice = net_memif0\naddress = 192.0.2.1/24\n"
#define LISTENER "[listen]\necho = udp://192.0.2.1:7000\n"

static void auto_mode_follows_the_bypass_keys(void **state UNUSED)
{
	load(LISTENER, WITH("bypass.interface=eth0"));
	assert_int_equal(config->mode, MODE_XDP);
	assert_false(config->listeners[0].address_is_foreign);
	load(LISTENER DEVICE, NULL);
	assert_int_equal(config->mode, MODE_DPDK);
	assert_true(config->listeners[0].address_is_foreign);
	assert_refused(DEVICE, WITH("listen.echo=tcp://192.0.2.1:7"), "TCP stays in the kernel");
	assert_refused(LISTENER, WITH("server.mode=xdp"), "bypass.interface");
}

#define CASE(name) cmocka_unit_test_teardown(name, release)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(defaults_serve_loopback_on_uring),
		CASE(files_as_people_save_them_read_the_same),
		CASE(a_clusters_values_and_globs_keep_their_case),
		CASE(no_slip_shows_a_login),
		CASE(long_lines_are_read_whole),
		CASE(ambiguous_files_are_refused_at_their_line),
		CASE(unknown_names_get_the_nearest_known),
		CASE(wrong_values_say_what_is_right),
		CASE(the_last_override_wins),
		CASE(a_message_must_fit_the_backlog),
		CASE(a_listen_section_starts_from_nothing),
		CASE(urls_carry_their_options),
		CASE(wrong_urls_are_refused),
		CASE(each_limit_on_a_list_or_a_length_is_exact),
		CASE(every_number_is_taken_up_to_the_ends_of_its_range),
		CASE(room_globs_are_kept_exactly),
		CASE(rooms_inherit_and_overrides_come_first),
		CASE(auto_mode_follows_the_bypass_keys),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
