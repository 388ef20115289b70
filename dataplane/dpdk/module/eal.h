/* DPDK's environment abstraction layer, and its log. */
#pragma once

#include "dpdk/module.h"

int eal_start(bool for_pci, const char *arguments, dpdk_log_function *log, struct error *error);

/* Writes to yodeld's log, once eal_start() has been called. */
extern dpdk_log_function *host_log;

/* DPDK gives the cause of a failure only in its log. Forget, make a call, and then ask for the
 * first complaint that was logged on this thread; with none, it is the text of `code`. */
void eal_forget_complaint(void);
const char *eal_complaint(int code);
