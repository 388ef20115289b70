/* The drain command, and the drain's part of the status. */
#pragma once

#include "control/rpc/request.h"

struct daemon;

rpc_handler handle_drain;
/* A new reference: JSON's null while the daemon is in full service. */
json_t *describe_drain(const struct daemon *daemon);
