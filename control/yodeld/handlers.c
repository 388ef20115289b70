#include "control/yodeld/handlers.h"

#include <unistd.h>

#include "base/clock.h"
#include "control/config/secrets.h"
#include "control/yodeld/ban_handler.h"
#include "control/yodeld/cluster_report.h"
#include "control/yodeld/config_handler.h"
#include "control/yodeld/daemon.h"
#include "control/yodeld/device_report.h"
#include "control/yodeld/drain_handler.h"
#include "control/yodeld/drift.h"
#include "control/yodeld/filter_handler.h"
#include "control/yodeld/logging.h"
#include "control/yodeld/mode_handler.h"
#include "control/yodeld/room_handlers.h"
#include "control/yodeld/session_handlers.h"
#include "control/yodeld/upgrade_handler.h"
#include "control/yodeld/user.h"
#include "core/history.h"

static json_t *number(uint64_t value)
{
	return json_integer((json_int_t)value);
}

static json_t *describe_listeners(const struct hub *hub)
{
	json_t *list = json_array();

	listeners_for_each (i, hub->open_listeners)
		json_array_append_new(list, json_pack("{ss so}", "service",
						      hub->listeners[i].service->name, "url",
						      rpc_text(hub->listeners[i].url)));
	return list;
}

static json_t *describe_use(uint64_t used, uint64_t limit)
{
	return json_pack("{so so}", "used_bytes", number(used), "limit_bytes", number(limit));
}

static json_t *describe_memory(const struct hub *hub)
{
	const struct hub_usage *usage = &hub->usage;
	const struct settings *limits = hub->settings;
	json_t *memory = json_object();

	json_object_set_new(memory, "buffers",
			    describe_use(usage->memory_bytes, limits->memory_bytes));
	json_object_set_new(memory, "history",
			    describe_use(history_used_bytes(hub), limits->history_bytes));
	json_object_set_new(memory, "last_values",
			    describe_use(usage->last_value_bytes, limits->last_value_bytes));
	return memory;
}

static json_t *describe_bypass(const struct daemon *daemon)
{
	const struct bypass_options *options = &daemon->config->bypass;
	struct bypass_status status = bypass_status(daemon->bypass);
	uint64_t seen = status.steered + status.missed;
	json_t *bypass;

	if (!*options->interface && !*options->dpdk_device)
		return json_null();
	bypass = json_object();
	json_object_set_new(bypass, "interface", rpc_text_or_null(options->interface));
	json_object_set_new(bypass, "xdp_attachment", rpc_text_or_null(status.xdp_attachment));
	json_object_set_new(bypass, "device",
			    rpc_text_or_null(secrets_hidden(status.device ?: "").text));
	json_object_set_new(bypass, "nic_taken", json_boolean(status.has_taken_nic));
	json_object_set_new(bypass, "queues", number(status.queues));
	json_object_set_new(bypass, "zero_copy", json_boolean(status.zero_copy));
	json_object_set_new(bypass, "busy_poll", json_boolean(status.busy_polls));
	json_object_set_new(bypass, "steered", number(status.steered));
	json_object_set_new(bypass, "missed", number(status.missed));
	json_object_set_new(bypass, "missed_share",
			    json_real(seen ? (double)status.missed / (double)seen : 0));
	json_object_set_new(bypass, "device_drops", number(status.device_drops));
	json_object_set_new(bypass, "dpdk_device", describe_device(status.dpdk_device));
	return bypass;
}

static json_t *describe_cpus(const struct config *config)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < config->workers; i++)
		json_array_append_new(list,
				      json_integer(config->cpus.cpus[i % config->cpus.count]));
	return list;
}

static void add_placement(const struct daemon *daemon, json_t *status)
{
	int node = daemon->config->placement.node;

	json_object_set_new(status, "cpus", describe_cpus(daemon->config));
	json_object_set_new(status, "numa_node",
			    node == NO_NODE ? json_null() : json_integer(node));
	json_object_set_new(status, "busy_poll", json_boolean(workers_busy_poll(daemon->workers)));
}

static int handle_status(void *context, struct rpc_call *call)
{
	const struct daemon *daemon = context;
	const struct hub *hub = daemon->hub;
	json_t *status = call->result = json_object();

	json_object_set_new(status, "version", json_string(YODEL_VERSION));
	json_object_set_new(status, "pid", json_integer(getpid()));
	add_user(status);
	json_object_set_new(status, "uptime_seconds",
			    number((clock_now_ns() - daemon->started_ns) / NS_PER_S));
	json_object_set_new(status, "mode", json_string(mode_names[daemon_mode(daemon)]));
	json_object_set_new(status, "revert_seconds", describe_trial(&daemon->trial));
	json_object_set_new(status, "engine", json_string(mode_names[daemon->engine]));
	json_object_set_new(status, "fallback_reason", rpc_text_or_null(daemon->fallback.text));
	json_object_set_new(status, "workers", number(hub->shard_count));
	add_placement(daemon, status);
	json_object_set_new(status, "connections", number(hub->usage.sessions));
	json_object_set_new(status, "rooms", number(hub->usage.rooms));
	json_object_set_new(status, "patterns", number(hub->usage.patterns));
	json_object_set_new(status, "memory", describe_memory(hub));
	json_object_set_new(status, "listeners", describe_listeners(hub));
	json_object_set_new(status, "log", describe_log(daemon));
	json_object_set_new(status, "drain", describe_drain(daemon));
	json_object_set_new(status, "drift", describe_drift(daemon));
	json_object_set_new(status, "bypass", describe_bypass(daemon));
	json_object_set_new(status, "cluster", describe_cluster(daemon));
	return 0;
}

static json_t *sum_counters(struct shard *const *shards, unsigned count)
{
	json_t *sums = json_object();

	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
		uint64_t sum = 0;

		for (unsigned i = 0; i < count; i++)
			sum += counter_read(&shards[i]->counters, counter);
		json_object_set_new(sums, counter_info[counter].name, number(sum));
	}
	return sums;
}

static json_t *split_counters(const struct hub *hub)
{
	json_t *workers = json_array();

	for (unsigned i = 0; i < hub->shard_count; i++)
		json_array_append_new(workers, sum_counters(&hub->shards[i], 1));
	return json_pack("{so}", "workers", workers);
}

static int handle_stats(void *context, struct rpc_call *call)
{
	const struct daemon *daemon = context;
	const struct hub *hub = daemon->hub;

	filter_collect_counts(daemon->filter);
	if (json_is_true(json_object_get(call->params, "workers"))) {
		call->result = split_counters(hub);
		return 0;
	}
	call->result = sum_counters(hub->shards, hub->shard_count);
	add_device_counters(call->result, bypass_status(daemon->bypass).dpdk_device);
	add_cluster_counters(call->result, daemon);
	return 0;
}

static int handle_reload(void *context, struct rpc_call *call)
{
	call->result = reload_daemon(context, &call->error);
	return call->result ? 0 : RPC_FAILED;
}

static void do_nothing(struct shard *shard UNUSED, void *context UNUSED)
{
}

/* yodelctl does the tracing. It learns of a worker from a turn, which any call is followed by. */
static int handle_trace(void *context, struct rpc_call *call)
{
	const struct daemon *daemon = context;

	workers_call(daemon->workers, do_nothing, NULL);
	return handle_status(context, call);
}

rpc_handler *const daemon_handlers[COMMAND_COUNT] = {
	[COMMAND_TOP] = handle_top,	      [COMMAND_STATUS] = handle_status,
	[COMMAND_MODE] = handle_mode,	      [COMMAND_STATS] = handle_stats,
	[COMMAND_FILTER] = handle_filter,     [COMMAND_RELOAD] = handle_reload,
	[COMMAND_BAN] = handle_ban,	      [COMMAND_UNBAN] = handle_unban,
	[COMMAND_ROOMS] = handle_rooms,	      [COMMAND_ROOM] = handle_room,
	[COMMAND_SESSIONS] = handle_sessions, [COMMAND_KICK] = handle_kick,
	[COMMAND_PUBLISH] = handle_publish,   [COMMAND_CONFIG] = handle_config,
	[COMMAND_DRAIN] = handle_drain,	      [COMMAND_LOG] = handle_log,
	[COMMAND_TRACE] = handle_trace,	      [COMMAND_UPGRADE] = handle_upgrade,
};
