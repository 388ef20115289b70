#include "control/yodeld/room_handlers.h"

#include "base/clock.h"
#include "control/rpc/connection.h"
#include "control/rpc/spelling.h"
#include "control/yodeld/cursor.h"
#include "control/yodeld/session_handlers.h"
#include "core/census.h"

/* Every other command waits meanwhile, so this is far less than cluster.wait. */
#define STORE_PATIENCE_NS (3 * NS_PER_S)
#define STORE_POLL_NS (500 * NS_PER_US)

static bool is_shared(const struct daemon *daemon, const struct room_name *name)
{
	return uplink_shares(daemon->hub->uplink, SPACE_ROOMS, room_name_bytes(name));
}

static const char *word_at(const struct rpc_call *call, const char *name)
{
	return json_string_value(json_object_get(call->params, name));
}

static json_t *describe_room(const struct census_room *room)
{
	return json_pack("{so sI sI so ss sb}", "name",
			 spelling_of_room(bytes_of(room->name, room->name_len)), "members",
			 (json_int_t)room->members, "history", (json_int_t)room->history_messages,
			 "last_value_bytes",
			 room->has_last_value ? json_integer(room->last_value_bytes) : json_null(),
			 "position", position_text(room->newest).text, "shared", room->is_shared);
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
	if (!inspection.exists && is_shared(daemon, &inspection.name))
		return error_set(&call->error, RPC_FAILED,
				 "the room '%.300s' is shared, and has no member on this node; any "
				 "history or last value that it has is in NATS",
				 word_at(call, "name"));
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

static void take_receipt(struct shard *shard, void *receipt)
{
	*(struct receipt *)receipt = shard->operator_store.receipt;
}

static void await_store(struct daemon *daemon, struct receipt *receipt)
{
	const struct timespec pause = clock_timespec(STORE_POLL_NS);
	uint64_t deadline_ns = clock_now_ns() + STORE_PATIENCE_NS;

	while (receipt->refusal == REFUSAL_NOT_YET && clock_now_ns() < deadline_ns) {
		nanosleep(&pause, NULL);
		worker_call(daemon->workers, 0, take_receipt, receipt);
	}
}

static int check_link(struct daemon *daemon, struct rpc_call *call)
{
	struct cluster_status link = cluster_status(daemon->cluster);

	if (link.is_up)
		return 0;
	return error_set(&call->error, RPC_FAILED,
			 "not published: the room is shared, and the link is down: %s",
			 link.trouble.text);
}

static int answer_with(const struct receipt *receipt, struct rpc_call *call)
{
	if (receipt->refusal == REFUSAL_NOT_YET || receipt->refusal == REFUSAL_CLUSTER_UNSURE)
		return error_set(&call->error, RPC_FAILED,
				 "NATS has not answered in time, so the message may or may not be "
				 "published; 'yodelctl status' shows the link");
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
	if (is_shared(daemon, &announcement.room) && check_link(daemon, call))
		return RPC_FAILED;
	worker_call(daemon->workers, 0, announce, &announcement);
	await_store(daemon, &announcement.receipt);
	return answer_with(&announcement.receipt, call);
}
