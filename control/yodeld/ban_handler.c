#include "control/yodeld/ban_handler.h"

#include <stdlib.h>

#include "base/clock.h"
#include "control/rpc/lifetime.h"
#include "control/yodeld/daemon.h"
#include "core/access.h"
#include "core/bans.h"

static json_t *describe_ban(const struct ban *ban, uint64_t now_ns)
{
	json_t *left =
		ban->until_ns == NEVER
			? json_null()
			: json_integer((json_int_t)howmany(ban->until_ns - now_ns, NS_PER_S));

	return json_pack("{ss% so}", "name", ban->name, (size_t)ban->len, "seconds_left", left);
}

static json_t *describe_bans(const struct bans *bans, uint64_t now_ns)
{
	json_t *list = json_array();

	for (size_t i = 0; bans && i < bans->count; i++)
		if (bans->items[i].until_ns > now_ns)
			json_array_append_new(list, describe_ban(&bans->items[i], now_ns));
	return json_pack("{so}", "bans", list);
}

static void adopt_bans(struct shard *shard, void *bans)
{
	access_adopt_bans(shard, bans);
}

static int end_ban_at(struct daemon *daemon, const char *name, uint64_t until_ns, uint64_t now_ns,
		      struct rpc_call *call)
{
	struct bans *bans = bans_with(daemon->bans, bytes_of_text(name), until_ns, now_ns);

	if (!bans)
		return error_set(&call->error, RPC_INTERNAL_ERROR, "out of memory");
	if (bans->count > BANS_MAX) {
		free(bans);
		return error_set(&call->error, RPC_FAILED,
				 "%d names are banned, which is the most; unban one first",
				 BANS_MAX);
	}
	workers_call(daemon->workers, adopt_bans, bans);
	free(daemon->bans);
	daemon->bans = bans;
	log_info("%s is %s", name, until_ns > now_ns ? "banned" : "no longer banned");
	call->result = describe_bans(bans, now_ns);
	return 0;
}

/* The error does not quote it, in case it is a token that was given by mistake. */
static int check_name(const char *name, struct error *error)
{
	if (name && name_is_valid(bytes_of_text(name)))
		return 0;
	return error_set(error, RPC_INVALID_PARAMS, "give a member's name: %s",
			 refusal_text(REFUSAL_BAD_NAME));
}

int handle_ban(void *context, struct rpc_call *call)
{
	const char *name = json_string_value(json_object_get(call->params, "name"));
	uint64_t now_ns = clock_now_ns(), lifetime_ns;
	struct daemon *daemon = context;

	if (json_object_size(call->params) == 0) {
		call->result = describe_bans(daemon->bans, now_ns);
		return 0;
	}
	if (check_name(name, &call->error) || lifetime_of(call->params, &lifetime_ns, &call->error))
		return RPC_INVALID_PARAMS;
	return end_ban_at(daemon, name, lifetime_ns ? now_ns + lifetime_ns : NEVER, now_ns, call);
}

int handle_unban(void *context, struct rpc_call *call)
{
	const char *name = json_string_value(json_object_get(call->params, "name"));
	struct daemon *daemon = context;
	uint64_t now_ns = clock_now_ns();

	if (check_name(name, &call->error))
		return RPC_INVALID_PARAMS;
	if (!bans_find(daemon->bans, bytes_of_text(name), now_ns))
		return error_set(&call->error, RPC_FAILED,
				 "%s is not banned; 'yodelctl ban' lists who is", name);
	return end_ban_at(daemon, name, now_ns, now_ns, call);
}
