#include "control/yodelctl/invocation.h"

#include <stdio.h>

#include "control/top/top.h"
#include "control/yodelctl/call.h"
#include "control/yodelctl/fields.h"
#include "control/yodelctl/filter.h"
#include "control/yodelctl/listing.h"
#include "control/yodelctl/local.h"
#include "control/yodelctl/show.h"
#include "control/yodelctl/trace.h"

/* A command has either show() or run(). */
static const struct conduct {
	/* Gets the result, if one call_daemon() does not. */
	int (*call)(const char *socket, const struct command *command, json_t *params,
		    json_t **result, struct error *error);
	/* Prints the result, unless --json does. */
	void (*show)(json_t *result);
	/* Does all of invocation_run(), for a command that prints as it goes. */
	int (*run)(const struct invocation *invocation, struct error *error);
} conducts[COMMAND_COUNT] = {
	[COMMAND_STATUS] = { .show = show_status },
	[COMMAND_MODE] = { .show = show_mode },
	[COMMAND_STATS] = { .show = show_stats },
	[COMMAND_TOP] = { .run = top_run },
	[COMMAND_ROOMS] = { .run = list_rooms },
	[COMMAND_ROOM] = { .show = show_room },
	[COMMAND_SESSIONS] = { .run = list_sessions },
	[COMMAND_KICK] = { .show = show_kick },
	[COMMAND_PUBLISH] = { .show = show_publish },
	[COMMAND_CONFIG] = { .show = show_config },
	[COMMAND_FILTER] = { .call = filter_call, .show = show_filter },
	[COMMAND_BAN] = { .show = show_bans },
	[COMMAND_UNBAN] = { .show = show_bans },
	[COMMAND_RELOAD] = { .show = show_reload },
	[COMMAND_DRAIN] = { .show = show_drain },
	[COMMAND_LOG] = { .show = show_log },
	[COMMAND_TRACE] = { .call = trace_call, .show = show_trace },
	[COMMAND_UPGRADE] = { .show = show_upgrade },
	[COMMAND_DOCTOR] = { .call = call_locally, .show = show_doctor },
	[COMMAND_NIC] = { .call = call_locally, .show = show_nic },
	[COMMAND_TOKEN] = { .call = call_locally, .show = show_token },
};

static void show_warnings(const json_t *result)
{
	const json_t *warnings = json_object_get(result, "warnings");

	for (size_t i = 0; i < json_array_size(warnings); i++)
		fprintf(stderr, "yodelctl: warning: %s\n",
			safe(json_string_value(json_array_get(warnings, i))));
}

int invocation_run(const struct invocation *invocation, struct error *error)
{
	const struct conduct *conduct = &conducts[invocation->command->id];
	json_auto_t *result = NULL;
	int code;

	if (conduct->run)
		return conduct->run(invocation, error);
	code = (conduct->call ? conduct->call : call_daemon)(
		invocation->socket, invocation->command, invocation->params, &result, error);
	if (code)
		return code;
	show_warnings(result);
	if (invocation->wants_json) {
		json_dumpf(result, stdout, JSON_ENCODE_ANY);
		putchar('\n');
	} else {
		conduct->show(result);
	}
	return 0;
}
