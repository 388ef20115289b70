#include "control/yodeld/session_handlers.h"

#include <inttypes.h>

#include "base/units.h"
#include "control/rpc/spelling.h"
#include "control/yodeld/cursor.h"
#include "core/census.h"

/* The id is a string, as in the other protocols' JSON. The core admits only printable names. */
json_t *describe_member(const struct census_member *member)
{
	return json_pack("{so ss% sb}", "id", json_sprintf("%" PRIu64, member->id), "name",
			 member->name, (size_t)member->name_len, "vouched", member->is_vouched);
}

static json_t *describe_session(const struct hub *hub, const struct census_session *session)
{
	const struct listener *listener = &hub->listeners[session->listener];
	struct address_text address = endpoint_text(&session->client);
	json_t *entry = describe_member(&session->member);

	json_object_update_new(entry,
			       json_pack("{si ss ss% so ss? sI sI sI ss}", "worker",
					 (int)census_worker_of(hub, session->member.id), "service",
					 listener->service->name, "transport", listener->url,
					 strcspn(listener->url, ":"), "listener",
					 rpc_text(listener->url), "address",
					 ip_is_wildcard(&session->client.ip) ? NULL : address.text,
					 "rooms", (json_int_t)session->rooms, "backlog_bytes",
					 (json_int_t)session->backlog_bytes, "memory_bytes",
					 (json_int_t)session->memory_bytes, "state",
					 session->is_closing ? "closing" : "open"));
	return entry;
}

static void fill_page(struct shard *shard, void *page)
{
	census_sessions(shard, page);
}

static json_t *list_page(struct daemon *daemon, struct session_page *page)
{
	uint64_t worker = MIN(census_worker_at(page->cursor), daemon->hub->shard_count - 1);
	json_t *sessions = json_array();

	worker_call(daemon->workers, (unsigned)worker, fill_page, page);
	for (unsigned i = 0; i < page->count; i++)
		json_array_append_new(sessions, describe_session(daemon->hub, &page->entries[i]));
	return cursor_make_page(daemon, "sessions", sessions, page->cursor);
}

int handle_sessions(void *context, struct rpc_call *call)
{
	const char *room_text = json_string_value(json_object_get(call->params, "room"));
	struct room_name room = { 0 };
	struct session_page page;
	int code = cursor_take(context, call, &page.cursor);

	if (!code && room_text)
		code = spelling_read_room(room_text, &room, &call->error);
	if (code)
		return code;
	page.room = room_name_bytes(&room);
	call->result = list_page(context, &page);
	return 0;
}

struct search {
	uint64_t id;
	struct session_page page;
};

static void search_page(struct shard *shard, void *context)
{
	struct search *search = context;

	census_kick(shard, &search->page, search->id);
}

/* No index by id exists, as every idle connection would pay for it. */
static bool kick(struct daemon *daemon, struct search *search)
{
	unsigned worker = census_worker_of(daemon->hub, search->id);

	search->page.cursor = census_cursor_at(worker);
	do
		worker_call(daemon->workers, worker, search_page, search);
	while (!search->page.count && census_worker_at(search->page.cursor) == worker);
	return search->page.count != 0;
}

int handle_kick(void *context, struct rpc_call *call)
{
	const char *text = json_string_value(json_object_get(call->params, "id"));
	struct daemon *daemon = context;
	struct search search;

	if (units_parse_count(text, &search.id))
		return error_set(&call->error, RPC_INVALID_PARAMS,
				 "'%.40s' is not a session's id; 'yodelctl sessions' lists them, "
				 "and 'yodelctl ban' takes a name",
				 text);
	if (!kick(daemon, &search))
		return error_set(&call->error, RPC_FAILED,
				 "there is no session %" PRIu64 "; 'yodelctl sessions' lists them",
				 search.id);
	log_info("session %" PRIu64 " is kicked", search.id);
	call->result = describe_session(daemon->hub, search.page.entries);
	return 0;
}
