/* The command `nic release`. */
#pragma once

#include "control/rpc/request.h"

/* As call_daemon(). */
int nic_release_run(json_t **result, struct error *error);
void nic_release_show(const json_t *result);
