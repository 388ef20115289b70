#include "control/rpc/request.h"

#include "base/escape.h"
#include "base/json_guard.h"
#include "control/rpc/vetting.h"

#define RPC_VERSION "2.0"
#define TEXT_MAX 2048
#define EXAMPLE "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"status\"}"

json_t *rpc_text(const char *text)
{
	char escaped[TEXT_MAX * ESCAPE_GROWTH];
	struct writer out = writer_over(escaped, sizeof(escaped));

	if (!text)
		return json_null();
	escape_text(&out, bytes_of(text, strnlen(text, TEXT_MAX)));
	return json_stringn(escaped, out.len);
}

json_t *rpc_text_or_null(const char *text)
{
	return rpc_text(text && *text ? text : NULL);
}

static json_t *error_response(json_t *id, int code, const char *message)
{
	return json_pack("{ss sO? s{si so}}", "jsonrpc", RPC_VERSION, "id", id, "error", "code",
			 code, "message", rpc_text(message));
}

json_t *rpc_refusal(enum rpc_code code, const char *message)
{
	return error_response(NULL, code, message);
}

static bool is_list_of_strings(const json_t *value)
{
	for (size_t i = 0; i < json_array_size(value); i++)
		if (!json_is_string(json_array_get(value, i)))
			return false;
	return json_is_array(value);
}

/* What the value should have been, or NULL. */
static const char *find_mismatch(const struct parameter *parameter, const json_t *value)
{
	if (parameter->is_flag)
		return json_is_boolean(value) ? NULL : "true or false";
	if (parameter->is_list)
		return is_list_of_strings(value) ? NULL : "an array of strings";
	return json_is_string(value) ? NULL : "a string";
}

static int add_parameter(json_t *named, const struct parameter *parameter, json_t *value,
			 struct error *error)
{
	const char *expected = find_mismatch(parameter, value);

	if (expected)
		return error_set(error, RPC_INVALID_PARAMS, "\"%s\" must be %s", parameter->name,
				 expected);
	if (json_object_set(named, parameter->name, value))
		return error_set(error, RPC_INTERNAL_ERROR, "out of memory");
	return 0;
}

static int take_by_name(const struct command *command, json_t *params, json_t *named,
			struct error *error)
{
	int code = 0;

	for (void *at = json_object_iter(params); at && code == 0;
	     at = json_object_iter_next(params, at)) {
		const char *name = json_object_iter_key(at);
		const struct parameter *parameter = command_parameter(command, name);

		if (!parameter)
			return error_set(error, RPC_INVALID_PARAMS,
					 "%s has no parameter \"%.60s\"; its use is: %s",
					 command->name, name, command_usage(command).text);
		code = add_parameter(named, parameter, json_object_iter_value(at), error);
	}
	return code;
}

static int take_by_position(const struct command *command, json_t *params, json_t *named,
			    struct error *error)
{
	int code = 0;

	for (size_t i = 0; i < json_array_size(params) && code == 0; i++) {
		if (!command->parameters[i].name)
			return error_set(error, RPC_INVALID_PARAMS,
					 "too many parameters; the use is: %s",
					 command_usage(command).text);
		code = add_parameter(named, &command->parameters[i], json_array_get(params, i),
				     error);
	}
	return code;
}

static int dispatch(const struct rpc_service *service, const char *method, json_t *params,
		    struct rpc_call *call)
{
	json_auto_t *named = json_object();
	const struct command *command;
	int code;

	if (command_find(method, &command, &call->error))
		return RPC_METHOD_NOT_FOUND;
	if (command->is_local)
		return error_set(&call->error, RPC_METHOD_NOT_FOUND,
				 "yodeld does not carry out %s; run 'yodelctl --json %s'", method,
				 method);
	code = json_is_array(params) ? take_by_position(command, params, named, &call->error)
				     : take_by_name(command, params, named, &call->error);
	call->params = named;
	if (code == 0)
		code = vet_parameters(command, named, &call->error);
	if (code == 0)
		code = service->handlers[command->id](service->context, call);
	if (code == 0 && !call->result)
		return error_set(&call->error, RPC_INTERNAL_ERROR, "out of memory");
	return code;
}

static bool is_id(const json_t *id)
{
	return json_is_string(id) || json_is_number(id) || json_is_null(id);
}

/* What keeps this from being a request, or NULL. */
static const char *find_flaw(const json_t *request)
{
	const char *version = json_string_value(json_object_get(request, "jsonrpc"));
	const json_t *params = json_object_get(request, "params");
	const json_t *id = json_object_get(request, "id");

	if (!json_is_object(request))
		return "send one object a line, such as " EXAMPLE;
	if (!version || strcmp(version, RPC_VERSION) != 0)
		return "\"jsonrpc\" must be \"" RPC_VERSION "\", as in " EXAMPLE;
	if (!json_is_string(json_object_get(request, "method")))
		return "\"method\" must be a command's name, as in " EXAMPLE;
	if (params && !json_is_object(params) && !json_is_array(params))
		return "\"params\" must be an object or an array";
	return id && !is_id(id) ? "\"id\" must be a string, a number or null" : NULL;
}

static json_t *answer_request(const struct rpc_service *service, const json_t *request)
{
	json_t *id = json_object_get(request, "id");
	const char *flaw = find_flaw(request);
	struct rpc_call call = { 0 };
	int code;

	if (flaw)
		return error_response(is_id(id) ? id : NULL, RPC_INVALID_REQUEST, flaw);
	code = dispatch(service, json_string_value(json_object_get(request, "method")),
			json_object_get(request, "params"), &call);
	if (id && code == 0)
		return json_pack("{ss sO so}", "jsonrpc", RPC_VERSION, "id", id, "result",
				 call.result);
	json_decref(call.result);
	return id ? error_response(id, code, call.error.text) : NULL;
}

struct parsing {
	struct bytes text;
	json_t *value;
	json_error_t cause;
};

static void parse(void *context)
{
	struct parsing *self = context;

	self->value = json_loadb((const char *)self->text.data, self->text.len,
				 JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &self->cause);
}

json_t *rpc_answer(const struct rpc_service *service, struct bytes text)
{
	struct parsing parsing = { .text = text };
	json_auto_t *request = NULL;
	struct error error;

	json_guard_parse(parse, &parsing);
	request = parsing.value;
	if (request)
		return answer_request(service, request);
	error_format(&error, "not JSON: %s; send one object a line, such as " EXAMPLE,
		     parsing.cause.text);
	return rpc_refusal(RPC_PARSE_ERROR, error.text);
}
