#include "core/access.h"
#include "core/glob.h"
#include "core/shard.h"
#include "proto/resp/handlers.h"
#include "proto/resp/reply.h"
#include "proto/resp/resp.h"

#define INFO_MAX 2048
#define SETTING_NAME_MAX 64

/* A line of INFO, or a setting: a text, or else a number. */
struct fact {
	const char *section, *name, *text;
	uint64_t number;
};

static void write_value(struct writer *out, const struct fact *fact)
{
	if (fact->text)
		writer_text(out, fact->text);
	else
		writer_decimal(out, fact->number);
}

static bool asks_for_section(struct words wanted, const char *section)
{
	if (wanted.count == 0)
		return true;
	while (wanted.count) {
		struct bytes word = words_take(&wanted);

		if (word_is(word, section) || word_is(word, "all") || word_is(word, "default") ||
		    word_is(word, "everything"))
			return true;
	}
	return false;
}

static void write_heading(struct writer *out, const char *section)
{
	writer_text(out, out->len ? "\r\n# " : "# ");
	writer_u8(out, (uint8_t)(section[0] - 'a' + 'A'));
	writer_text(out, section + 1);
	writer_text(out, "\r\n");
}

/* A fact with a section starts it, and those that follow belong to it. */
static void write_info(struct writer *out, const struct fact *facts, size_t count,
		       struct words wanted)
{
	bool is_wanted = false;

	for (const struct fact *fact = facts; fact < facts + count; fact++) {
		if (fact->section)
			is_wanted = asks_for_section(wanted, fact->section);
		if (!is_wanted)
			continue;
		if (fact->section)
			write_heading(out, fact->section);
		writer_text(out, fact->name);
		writer_u8(out, ':');
		write_value(out, fact);
		writer_text(out, "\r\n");
	}
}

static void reply_verbatim(struct session *session, struct bytes text)
{
	struct writer out = reply_start(session);

	if (resp_version(session) == RESP3) {
		encode_header(&out, '=', strlen("txt:") + text.len);
		writer_text(&out, "txt:");
	} else {
		encode_header(&out, '$', text.len);
	}
	writer_put(&out, text);
	writer_text(&out, "\r\n");
	reply_send(session, &out);
}

void resp_info(struct call *call)
{
	const struct hub *hub = call->session->shard->hub;
	bool may_count = access_sees_all(call->session);
	const struct fact facts[] = {
		/* Libraries decide by this which commands they may send. */
		{ "server", "redis_version", .text = "7.0.0" },
		{ NULL, "redis_mode", .text = "standalone" },
		{ NULL, "server_name", .text = "yodel" },
		{ NULL, "yodel_version", .text = YODEL_VERSION },
		{ NULL, "yodel_workers", .number = hub->shard_count },
		{ "clients", "connected_clients", .number = hub->usage.sessions },
		{ NULL, "maxclients", .number = call->session->shard->settings->connections },
		{ "persistence", "loading", .number = 0 },
		{ "stats", "pubsub_patterns", .number = may_count ? hub->usage.patterns : 0 },
		{ NULL, "yodel_rooms", .number = may_count ? hub->usage.rooms : 0 },
		{ "replication", "role", .text = "master" },
		{ NULL, "connected_slaves", .number = 0 },
		{ "cluster", "cluster_enabled", .number = 0 },
	};
	uint8_t buffer[INFO_MAX];
	struct writer text = writer_over(buffer, sizeof(buffer));

	write_info(&text, facts, ARRAY_SIZE(facts), call->arguments);
	reply_verbatim(call->session, writer_bytes(&text));
}

/* The name under which a setting is asked for, or nothing. Redis repeats a name in the case that
 * it was given, unless it is a glob. */
static struct bytes asked_as(struct words globs, const char *name)
{
	while (globs.count) {
		struct bytes glob = words_take(&globs);
		uint8_t lower[SETTING_NAME_MAX];

		if (word_is(glob, name))
			return glob;
		if (glob.len > sizeof(lower))
			continue;
		for (size_t i = 0; i < glob.len; i++)
			lower[i] = ascii_lower(glob.data[i]);
		if (glob_matches(bytes_of(lower, glob.len), bytes_of_text(name)))
			return bytes_of_text(name);
	}
	return bytes_of(NULL, 0);
}

static void encode_setting(struct writer *out, struct bytes name, const struct fact *setting)
{
	uint8_t buffer[ENCODE_HEADER_MAX];
	struct writer value = writer_over(buffer, sizeof(buffer));

	write_value(&value, setting);
	encode_bulk(out, name);
	encode_bulk(out, writer_bytes(&value));
}

void resp_config_get(struct call *call)
{
	const struct settings *settings = call->session->shard->settings;
	const struct fact facts[] = {
		{ .name = "save", .text = "" },
		{ .name = "appendonly", .text = "no" },
		{ .name = "notify-keyspace-events", .text = "" },
		{ .name = "maxmemory-policy", .text = "noeviction" },
		{ .name = "databases", .number = 1 },
		{ .name = "maxclients", .number = settings->connections },
		{ .name = "proto-max-bulk-len", .number = settings->message_bytes },
		{ .name = "timeout", .number = howmany(settings->idle_ns, NS_PER_S) },
	};
	struct writer out = reply_start(call->session);
	struct bytes names[ARRAY_SIZE(facts)];
	size_t found = 0;

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++) {
		names[i] = asked_as(call->arguments, facts[i].name);
		found += names[i].len > 0;
	}
	encode_map(&out, resp_version(call->session), found);
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		if (names[i].len)
			encode_setting(&out, names[i], &facts[i]);
	reply_send(call->session, &out);
}
