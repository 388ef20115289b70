#include "control/yodeld/room_handlers.h"

#include "control/rpc/connection.h"
#include "control/rpc/spelling.h"
#include "control/yodeld/cursor.h"
#include "control/yodeld/session_handlers.h"
#include "core/census.h"

static const char *word_at(const struct rpc_call *call, const char *name)
{
	return json_string_value(json_object_get(call->params, name));
}

static json_t *describe_room(const struct census_room *room)
{
	return json_pack("{so sI sI so ss}", "name",
			 spelling_of_room(bytes_of(room->name, room->name_len)), "members",
			 (json_int_t)room->members, "history", (json_int_t)room->history_messages,
			 "last_value_bytes",
			 room->has_last_value ? json_integer(room->last_value_bytes) : json_null(),
			 "position", position_text(room->newest).text);
}

static void fill_page(struct shard *shard, void *page)
{
	census_rooms(shard, page);
}

int handle_rooms(void *context, struct rpc_call *call)
{
	struct daemon *daemon = context;
	struct room_page page;
	json_t *rooms;
	int code = cursor_take(daemon, call, &page.cursor);

	if (code)
		return code;
	worker_call(daemon->workers, 0, fill_page, &page);
	rooms = json_array();
	for (unsigned i = 0; i < page.count; i++)
		json_array_append_new(rooms, describe_room(&page.entries[i]));
	call->result = cursor_make_page(daemon, "rooms", rooms, page.cursor);
	return 0;
}

struct inspection {
	struct room_name name;
	bool exists;
	struct room_detail detail;
};

static void inspect(struct shard *shard, void *context)
{
	struct inspection *inspection = context;

	inspection->exists =
		census_room(shard, room_name_bytes(&inspection->name), &inspection->detail);
}

static json_t *describe_detail(const struct room_detail *detail)
{
	const struct room_policy *policy = &detail->policy;
	json_t *room = describe_room(&detail->room), *members = json_array();

	for (unsigned i = 0; i < detail->count; i++)
		json_array_append_new(members, describe_member(&detail->members[i]));
	json_object_update_new(room,
			       json_pack("{sI sI sI ss so}", "pattern_members",
					 (json_int_t)detail->pattern_members, "history_limit",
					 (json_int_t)policy->history_messages, "history_age_ns",
					 (json_int_t)policy->history_age_ns, "delivery",
					 policy->delivery == DELIVERY_LATEST ? "latest" : "all",
					 "first_members", members));
	return room;
}

int handle_room(void *context, struct rpc_call *call)
{
	struct daemon *daemon = context;
	struct inspection inspection;

	if (spelling_read_room(word_at(call, "name"), &inspection.name, &call->error))
		return RPC_INVALID_PARAMS;
	worker_call(daemon->workers, 0, inspect, &inspection);
	if (!inspection.exists)
		return error_set(&call->error, RPC_FAILED,
				 "no room '%.300s' has a member, history or a last value; "
				 "'yodelctl rooms' lists those that do",
				 word_at(call, "name"));
	call->result = describe_detail(&inspection.detail);
	return 0;
}

struct announcement {
	struct room_name room;
	struct bytes message;
	struct receipt receipt;
};

static void announce(struct shard *shard, void *context)
{
	struct announcement *announcement = context;

	announcement->receipt = publish_as_operator(shard, room_name_bytes(&announcement->room),
						    announcement->message);
}

static int answer_with(const struct receipt *receipt, struct rpc_call *call)
{
	if (receipt->refusal == REFUSAL_BUSY)
		return error_set(
			&call->error, RPC_FAILED,
			"not published: a worker is far behind with earlier messages; try again");
	if (receipt->refusal)
		return error_set(&call->error, RPC_FAILED, "not published: %s",
				 refusal_text(receipt->refusal));
	call->result = json_pack("{ss sI}", "position", position_text(receipt->first).text,
				 "receivers", (json_int_t)receipt->receivers);
	return 0;
}

/* Always on the same worker, which keeps an operator's messages in order across rooms. */
int handle_publish(void *context, struct rpc_call *call)
{
	struct daemon *daemon = context;
	struct announcement announcement = { .message = bytes_of_text(word_at(call, "text")) };
	uint8_t unescaped[RPC_REQUEST_MAX];
	struct writer out = writer_over(unescaped, sizeof(unescaped));

	if (spelling_read_room(word_at(call, "room"), &announcement.room, &call->error))
		return RPC_INVALID_PARAMS;
	if (json_is_true(json_object_get(call->params, "escaped"))) {
		if (spelling_read(word_at(call, "text"), &out, &call->error))
			return RPC_INVALID_PARAMS;
		announcement.message = writer_bytes(&out);
	}
	worker_call(daemon->workers, 0, announce, &announcement);
	return answer_with(&announcement.receipt, call);
}
