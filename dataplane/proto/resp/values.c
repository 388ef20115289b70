#include "core/access.h"
#include "core/query.h"
#include "core/shard.h"
#include "proto/resp/handlers.h"
#include "proto/resp/messages.h"
#include "proto/resp/reply.h"

#define MS_PER_S 1000
/* Redis refuses a lifetime that overflows when added to the date, which is about this. */
#define LIFETIME_MAX_MS (INT64_MAX - (INT64_C(1) << 41))

bool resp_check_rooms(const struct call *call, enum right right)
{
	struct session *session = call->session;

	for (struct words names = call->arguments; names.count;) {
		struct bytes name = words_take(&names);

		if (reply_refusal(session, call->command->space == SPACE_PATTERNS
						   ? access_check_pattern(session, name)
						   : access_check_right(session, right, name)))
			return false;
	}
	return true;
}

void resp_get(struct call *call)
{
	struct session *session = call->session;
	struct excerpt excerpt;
	struct batch *value;

	if (reply_refusal(session, query_last_value(session, words_take(&call->arguments), &value)))
		return;
	if (!value) {
		reply_null(session);
		return;
	}
	excerpt = batch_after(value, 0);
	reply_bulk(session, excerpt_take(&excerpt));
	batch_release(value, &session->shard->heap);
}

static bool is_option_of_redis_only(struct bytes option)
{
	static const char *const options[] = { "nx", "xx", "get", "keepttl", "exat", "pxat" };

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (word_is(option, options[i]))
			return true;
	return false;
}

/* These return an error, or NULL. */
static const char *read_lifetime(struct bytes amount, int64_t unit_ms, uint64_t *lifetime_ns)
{
	int64_t count;

	if (!word_to_integer(amount, &count))
		return NOT_AN_INTEGER;
	if (count <= 0 || count > LIFETIME_MAX_MS / unit_ms)
		return "ERR invalid expire time in 'set' command";
	*lifetime_ns = MIN((uint64_t)(count * unit_ms), NEVER / NS_PER_MS) * NS_PER_MS;
	return NULL;
}

/* As in Redis, an option may be repeated, and only its last amount is read. */
static const char *read_options(struct words options, uint64_t *lifetime_ns)
{
	struct bytes amount = { 0 };
	int64_t unit_ms = 0;

	while (options.count) {
		struct bytes option = words_take(&options);
		int64_t its_unit_ms = word_is(option, "ex") ? MS_PER_S : word_is(option, "px");

		if (is_option_of_redis_only(option))
			return "ERR syntax error: Yodel's SET takes only EX or PX";
		if (!its_unit_ms || !options.count || (unit_ms && unit_ms != its_unit_ms))
			return SYNTAX_ERROR;
		unit_ms = its_unit_ms;
		amount = words_take(&options);
	}
	return unit_ms ? read_lifetime(amount, unit_ms, lifetime_ns) : NULL;
}

bool resp_set_is_sound(struct words arguments)
{
	uint64_t unused;

	words_take(&arguments);
	words_take(&arguments);
	return !read_options(arguments, &unused);
}

void resp_set(struct call *call)
{
	struct publication publication = { .tag = ANSWER_WITH_OK, .is_last_value = true };
	const char *error;

	publication.room = words_take(&call->arguments);
	publication.message = words_take(&call->arguments);
	error = read_options(call->arguments, &publication.lifetime_ns);
	if (error)
		reply_error(call->session, error);
	else
		messages_publish(call->session, &publication);
}

/* One error answers for all the rooms, so it may say that nothing was done only if that is so. */
static enum refusal clear_each(struct session *session, struct words rooms, int64_t *forgotten)
{
	enum refusal failure = REFUSAL_NONE;

	while (rooms.count) {
		bool had_one = false;
		enum refusal refusal =
			query_clear_last_value(session, words_take(&rooms), &had_one);

		if (refusal && failure != REFUSAL_CLUSTER_UNSURE)
			failure = refusal;
		*forgotten += had_one;
	}
	return failure && *forgotten ? REFUSAL_CLUSTER_UNSURE : failure;
}

void resp_del(struct call *call)
{
	struct session *session = call->session;
	int64_t forgotten = 0;

	if (!resp_check_rooms(call, RIGHT_PUBLISH))
		return;
	for (struct words rooms = call->arguments; rooms.count;)
		query_prepare_clear(session, words_take(&rooms));
	if (!dossier_is_asking(session) &&
	    !reply_refusal(session, clear_each(session, call->arguments, &forgotten)))
		reply_integer(session, forgotten);
}
