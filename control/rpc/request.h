/* JSON-RPC 2.0: a request's text in, its response out. It knows nothing of sockets. */
#pragma once

#include <jansson.h>

#include "base/bytes.h"
#include "control/rpc/commands.h"

enum rpc_code {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_METHOD_NOT_FOUND = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_INTERNAL_ERROR = -32603,
	/* The range that JSON-RPC leaves to servers. */
	RPC_FAILED = -32000,
	RPC_DENIED = -32001,
	RPC_BUSY = -32002,
};

struct rpc_call {
	const json_t *params; /* an object, with only the command's parameters, rightly typed */
	json_t *result; /* a new reference, for the handler to set; NULL means out of memory */
	struct error error;
};

/* Returns 0, or an enum rpc_code with call->error set. */
typedef int rpc_handler(void *context, struct rpc_call *call);

struct counters;

struct rpc_service {
	rpc_handler *const *handlers; /* one for each command */
	void *context;
	struct counters *counters;
};

/* Each of these gives a new reference. */

/* NULL for a notification, which has no response. */
json_t *rpc_answer(const struct rpc_service *service, struct bytes text);
/* The response to something that was not read as a request. */
json_t *rpc_refusal(enum rpc_code code, const char *message);
/* A string from text that need not be UTF-8, escaped as in the log. NULL gives JSON's null. */
json_t *rpc_text(const char *text);
/* Empty text gives null too. */
json_t *rpc_text_or_null(const char *text);
