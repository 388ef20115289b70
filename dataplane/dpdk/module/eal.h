/* DPDK's environment abstraction layer, and its log. */
#pragma once

#include "dpdk/module.h"

int eal_start(const char *arguments, dpdk_log_function *log, struct error *error);

/* DPDK gives the cause of a failure only in its log. Forget, make a call, and then ask for the
 * first complaint that was logged on this thread; with none, it is the text of `code`. */
void eal_forget_complaint(void);
const char *eal_complaint(int code);
