#include "control/yodelctl/local.h"

#include <string.h>

#include "control/doctor/doctor.h"
#include "control/doctor/nic_list.h"
#include "control/yodelctl/nic_release.h"
#include "control/yodelctl/token.h"

static const char *word_at(const json_t *params, const char *name)
{
	return json_string_value(json_object_get(params, name));
}

static int run_doctor(const json_t *params, json_t **result, struct error *error)
{
	return doctor_examine(word_at(params, "interface"), result, error) ? RPC_FAILED : 0;
}

static int run_nic(const json_t *params, json_t **result, struct error *error)
{
	const char *action = word_at(params, "action");

	if (action && strcmp(action, "release") == 0)
		return nic_release_run(result, error);
	*result = nic_list();
	return 0;
}

int call_locally(const char *socket UNUSED, const struct command *command, json_t *params,
		 json_t **result, struct error *error)
{
	static int (*const runs[COMMAND_COUNT])(const json_t *, json_t **, struct error *) = {
		[COMMAND_DOCTOR] = run_doctor,
		[COMMAND_NIC] = run_nic,
		[COMMAND_TOKEN] = token_run,
	};

	return runs[command->id](params, result, error);
}
