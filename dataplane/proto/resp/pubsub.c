#include "core/access.h"
#include "core/member.h"
#include "core/query.h"
#include "core/shard.h"
#include "core/stream.h"
#include "proto/resp/handlers.h"
#include "proto/resp/messages.h"
#include "proto/resp/reply.h"
#include "proto/resp/resp.h"

static uint32_t *shard_channel_count(struct session *session)
{
	return &stream_of(session)->codec_state;
}

/* Channels and patterns are counted together, and shard channels apart. */
static uint32_t subscriptions(const struct call *call)
{
	uint32_t sharded = *shard_channel_count(call->session);

	return call->command->space == SPACE_CHANNELS ? sharded
						      : call->session->member_count - sharded;
}

static void start_confirmation(const struct call *call, struct writer *out)
{
	encode_push(out, resp_version(call->session), 3);
	encode_text(out, call->command->name);
}

static void confirm(const struct call *call, struct bytes name)
{
	uint8_t before[3 * ENCODE_HEADER_MAX], after[ENCODE_HEADER_MAX];
	struct writer kind = writer_over(before, sizeof(before));
	struct writer count = writer_over(after, sizeof(after));

	start_confirmation(call, &kind);
	encode_integer(&count, subscriptions(call));
	reply_bulk_between(call->session, writer_bytes(&kind), name, writer_bytes(&count));
}

static void confirm_nothing(const struct call *call)
{
	struct writer out = reply_start(call->session);

	start_confirmation(call, &out);
	encode_null(&out, resp_version(call->session));
	encode_integer(&out, subscriptions(call));
	reply_send(call->session, &out);
}

static struct join_request request_for(struct bytes name, enum space space)
{
	return (struct join_request){
		.room = name,
		.is_pattern = space == SPACE_PATTERNS,
		.is_channel = space == SPACE_CHANNELS,
		.delivery = DELIVERY_ALL,
	};
}

/* A command cannot stop half answered, so it waits for all its rooms before it joins any. */
static bool prepare_joins(const struct call *call)
{
	for (struct words names = call->arguments; names.count;) {
		struct join_request request = request_for(words_take(&names), call->command->space);

		member_prepare_join(call->session, &request);
	}
	return !dossier_is_asking(call->session);
}

static enum refusal join(struct session *session, struct bytes name, enum space space)
{
	struct join_request request = request_for(name, space);
	enum refusal refusal;

	if (member_find(session, name, space))
		return REFUSAL_NONE;
	refusal = member_join(session, &request);
	*shard_channel_count(session) += !refusal && request.is_channel;
	return refusal;
}

/* A client takes an error as the end of the command's answer, so nothing may follow one. */
void resp_subscribe(struct call *call)
{
	if (!resp_check_rooms(call, RIGHT_JOIN) || !prepare_joins(call))
		return;
	while (call->arguments.count) {
		struct bytes name = words_take(&call->arguments);

		if (reply_refusal(call->session, join(call->session, name, call->command->space)))
			return;
		confirm(call, name);
	}
}

static void leave(const struct member *member)
{
	*shard_channel_count(member->session) -= member_space(member) == SPACE_CHANNELS;
	member_leave(member->session, member_room(member), member_space(member));
}

void resp_leave_all(struct session *session)
{
	list_for_each (node, &session->members)
		leave(container_of(node, struct member, in_session));
}

/* Reads as if the client had asked, which is how a Redis cluster ends a subscription. */
void resp_evicted(struct session *session, struct bytes name, enum space space)
{
	const struct command *command = resp_commands;

	while (command->run != resp_unsubscribe || command->space != space)
		command++;
	*shard_channel_count(session) -= space == SPACE_CHANNELS;
	confirm(&(struct call){ .session = session, .command = command }, name);
}

static void unsubscribe_from_all(const struct call *call)
{
	uint32_t before = call->session->member_count;

	list_for_each (node, &call->session->members) {
		const struct member *member = container_of(node, struct member, in_session);
		uint8_t name[ROOM_NAME_MAX]; /* since leaving may free the member's own */
		size_t len = member_room(member).len;

		if (member_space(member) != call->command->space)
			continue;
		bytes_copy(name, member_room(member));
		leave(member);
		confirm(call, bytes_of(name, len));
	}
	if (call->session->member_count == before)
		confirm_nothing(call);
}

void resp_unsubscribe(struct call *call)
{
	if (call->arguments.count == 0)
		unsubscribe_from_all(call);
	while (call->arguments.count) {
		struct bytes name = words_take(&call->arguments);
		const struct member *member =
			member_find(call->session, name, call->command->space);

		if (member)
			leave(member);
		confirm(call, name);
	}
}

void resp_publish(struct call *call)
{
	struct publication publication = { .space = call->command->space,
					   .tag = ANSWER_WITH_RECEIVERS };

	publication.room = words_take(&call->arguments);
	publication.message = words_take(&call->arguments);
	messages_publish(call->session, &publication);
}

static bool may_look(struct session *session)
{
	if (!access_is_admitted(session))
		reply_refusal(session, refuse(session->shard, REFUSAL_DENIED));
	return access_is_admitted(session);
}

struct channel_search {
	enum space space;
	struct bytes glob;
	struct writer *out;
	uint32_t found;
};

static void list_channel(void *context, struct bytes name, uint32_t members UNUSED)
{
	struct channel_search *search = context;

	encode_bulk(search->out, name);
	search->found++;
}

static uint32_t list_channels(struct session *session, const void *context, struct writer *out)
{
	struct channel_search search = *(const struct channel_search *)context;

	search.out = out;
	query_space(session, search.space, search.glob, list_channel, &search);
	return search.found;
}

/* A list cannot be refused once it is begun, so the other nodes are asked first. */
static bool prepare_channels(struct session *session, struct channel_search search)
{
	search.out = &(struct writer){ 0 };
	return !session->shard->hub->uplink ||
	       !reply_refusal(session, query_space(session, search.space, search.glob, list_channel,
						   &search));
}

void resp_pubsub_channels(struct call *call)
{
	struct channel_search search = { .space = call->command->space,
					 .glob = bytes_of_text("*") };

	if (call->arguments.count)
		search.glob = words_take(&call->arguments);
	if (call->arguments.count)
		command_refuse_arguments(call);
	else if (search.glob.len > ROOM_NAME_MAX) /* it is matched under the rooms' locks */
		reply_refusal(call->session, refuse(call->session->shard, REFUSAL_BAD_ROOM));
	else if (may_look(call->session) && prepare_channels(call->session, search))
		reply_list(call->session, list_channels, &search);
}

static uint32_t list_counts(struct session *session, const void *context, struct writer *out)
{
	const struct call *call = context;

	for (struct words names = call->arguments; names.count;) {
		struct bytes name = words_take(&names);
		uint32_t count;

		query_member_count(session, call->command->space, name, &count);
		encode_bulk(out, name);
		encode_integer(out, count);
	}
	return 2 * call->arguments.count;
}

static bool prepare_counts(const struct call *call)
{
	struct session *session = call->session;
	enum refusal refusal = REFUSAL_NONE;
	uint32_t unused;

	if (!session->shard->hub->uplink)
		return true;
	for (struct words names = call->arguments; names.count;)
		refusal = query_member_count(session, call->command->space, words_take(&names),
					     &unused)
				  ?: refusal;
	return !dossier_is_asking(session) && !reply_refusal(session, refusal);
}

void resp_pubsub_numsub(struct call *call)
{
	bool is_allowed = access_pass(call->session) ? resp_check_rooms(call, RIGHT_JOIN)
						     : may_look(call->session);

	if (is_allowed && prepare_counts(call))
		reply_list(call->session, list_counts, call);
}

void resp_pubsub_numpat(struct call *call)
{
	if (!reply_refusal(call->session, access_check_pattern(call->session, bytes_of_text("*"))))
		reply_integer(call->session, (int64_t)call->session->shard->hub->usage.patterns);
}
