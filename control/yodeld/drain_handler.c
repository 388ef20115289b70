#include "control/yodeld/drain_handler.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"
#include "control/config/keys.h"
#include "control/yodeld/daemon.h"
#include "core/shard.h"

struct span {
	uint64_t now_ns, ends_ns;
};

static uint64_t sessions_left(const struct hub *hub)
{
	uint64_t left = 0;

	for (unsigned i = 0; i < hub->shard_count; i++)
		left += hub->shards[i]->drain.left;
	return left;
}

json_t *describe_drain(const struct daemon *daemon)
{
	uint64_t ends_ns = daemon->drain_ends_ns, left_ns = ends_ns - MIN(ends_ns, clock_now_ns());

	if (!ends_ns)
		return json_null();
	return json_pack("{sI sI}", "sessions_left", (json_int_t)sessions_left(daemon->hub),
			 "seconds_left", (json_int_t)howmany(left_ns, NS_PER_S));
}

static void begin_in_shard(struct shard *shard, void *context)
{
	const struct span *span = context;

	drain_begin(shard, span->now_ns, span->ends_ns);
}

static void begin(struct daemon *daemon, uint64_t over_ns)
{
	struct span span = { .now_ns = clock_now_ns() };

	daemon->drain_ends_ns = span.ends_ns = span.now_ns + over_ns;
	workers_call(daemon->workers, begin_in_shard, &span);
	log_info("draining over %s; sessions left: %" PRIu64, units_time_text(over_ns).text,
		 sessions_left(daemon->hub));
}

static void cancel_in_shard(struct shard *shard, UNUSED void *context)
{
	drain_cancel(shard);
}

static void cancel(struct daemon *daemon)
{
	if (!daemon->drain_ends_ns)
		return;
	daemon->drain_ends_ns = 0;
	workers_call(daemon->workers, cancel_in_shard, NULL);
	log_info("the drain is cancelled, and new clients are served again");
}

/* It takes what the key takes. */
static int parse_over(const char *text, uint64_t *over_ns, struct error *error)
{
	const struct key *key;

	if (keys_find("server", "drain_time", &key, error) ||
	    value_parse(&key->form, text, over_ns, error))
		return error_set(error, RPC_INVALID_PARAMS, "--over: %s", error->text);
	return 0;
}

int handle_drain(void *context, struct rpc_call *call)
{
	struct daemon *daemon = context;
	const char *over = json_string_value(json_object_get(call->params, "over"));
	bool cancels = json_is_true(json_object_get(call->params, "cancel"));
	uint64_t over_ns = daemon_live_config(daemon)->drain_ns;

	if (over && cancels)
		return error_set(&call->error, RPC_INVALID_PARAMS,
				 "give --over or --cancel, not both");
	if (over && parse_over(over, &over_ns, &call->error))
		return RPC_INVALID_PARAMS;
	if (cancels)
		cancel(daemon);
	else if (over || !daemon->drain_ends_ns)
		begin(daemon, over_ns);
	call->result = json_pack("{so}", "drain", describe_drain(daemon));
	return 0;
}
