#include "control/rpc/vetting.h"

#include "base/ascii.h"
#include "base/writer.h"
#include "control/suggest.h"

static int vet_choice(const struct command *command, const struct parameter *parameter,
		      json_t *value, struct error *error)
{
	const char *typed = json_string_value(value);
	struct suggestion suggestion = suggestion_for(typed);
	char choice[SUGGESTION_MAX], choices[sizeof(struct command_usage)] = "";
	struct writer list = writer_over(choices, sizeof(choices) - 1);

	for (struct bytes rest = bytes_of_text(parameter->usage); rest.len;) {
		ascii_copy(choice, sizeof(choice), ascii_split(&rest, '|'));
		if (strcasecmp(typed, choice) == 0)
			return json_string_set(value, choice)
				       ? error_set(error, RPC_INTERNAL_ERROR, "out of memory")
				       : 0;
		suggestion_offer(&suggestion, choice, choice);
		if (list.len)
			writer_text(&list, rest.len ? ", " : " or ");
		writer_text(&list, choice);
	}
	error_format(error, "%s: '%.60s' is not %s", command->name, typed, choices);
	if (suggestion_is_close(&suggestion))
		error_format(error, "%s; the nearest is '%s'", error->text, suggestion.nearest);
	return RPC_INVALID_PARAMS;
}

int vet_parameters(const struct command *command, json_t *params, struct error *error)
{
	int code = 0;

	for (const struct parameter *parameter = command->parameters; !code && parameter->name;
	     parameter++) {
		json_t *value = json_object_get(params, parameter->name);

		if (!value && parameter->is_required)
			code = error_set(error, RPC_INVALID_PARAMS,
					 "%s needs %s; the use is: yodelctl %s", command->name,
					 parameter->usage, command_usage(command).text);
		else if (value && parameter->is_choice)
			code = vet_choice(command, parameter, value, error);
	}
	return code;
}
