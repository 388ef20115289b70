#include "control/yodeld/mode_handler.h"

#include "control/config/value.h"
#include "control/yodeld/daemon.h"

json_t *describe_trial(const struct trial *trial)
{
	uint64_t seconds = trial_seconds_left(trial);

	return seconds ? json_integer((json_int_t)seconds) : json_null();
}

static json_t *list_warnings(enum mode asked, enum mode serving,
			     const struct bypass_outcome *outcome)
{
	json_t *warnings = json_array();

	if (mode_path(serving) != BYPASS_SOCKETS)
		json_array_append_new(warnings, json_string(FIREWALL_WARNING));
	if (asked == MODE_URING && serving == MODE_EPOLL)
		json_array_append_new(
			warnings,
			json_string("the engine is fixed at start, so the sockets stay on epoll"));
	if (*outcome->warning.text)
		json_array_append_new(warnings, rpc_text(outcome->warning.text));
	return warnings;
}

static int parse_mode(const char *name, enum mode *mode, struct error *error)
{
	static const struct value_form form = { VALUE_CHOICE, .choices = mode_names + MODE_URING };
	unsigned index;

	if (value_parse(&form, name, &index, error))
		return error_set(error, RPC_INVALID_PARAMS, "mode: %s", error->text);
	*mode = MODE_URING + index;
	return 0;
}

static int act(struct daemon *daemon, struct rpc_call *call, enum mode *asked,
	       struct bypass_outcome *outcome)
{
	const char *name = json_string_value(json_object_get(call->params, "mode"));
	bool is_forced = json_is_true(json_object_get(call->params, "force"));
	bool is_confirmation = name && strcmp(name, "confirm") == 0;

	if (is_forced && (!name || is_confirmation))
		return error_set(&call->error, RPC_INVALID_PARAMS,
				 "--force needs a mode to switch to, as in 'mode dpdk --force'");
	if (!name)
		return 0;
	if (is_confirmation)
		return daemon_confirm(daemon, &call->error) ? RPC_FAILED : 0;
	if (parse_mode(name, asked, &call->error))
		return RPC_INVALID_PARAMS;
	return daemon_switch(daemon, *asked, is_forced, outcome, &call->error) ? RPC_FAILED : 0;
}

int handle_mode(void *context, struct rpc_call *call)
{
	struct daemon *daemon = context;
	enum mode previous = daemon_mode(daemon), asked = previous, serving;
	struct bypass_outcome outcome = { 0 };
	int code = act(daemon, call, &asked, &outcome);

	if (code)
		return code;
	serving = daemon_mode(daemon);
	call->result = json_pack("{ss ss sI so so}", "mode", mode_names[serving], "previous",
				 mode_names[previous], "paused_ns", (json_int_t)outcome.paused_ns,
				 "revert_seconds", describe_trial(&daemon->trial), "warnings",
				 list_warnings(asked, serving, &outcome));
	return 0;
}
