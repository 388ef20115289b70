/* The module's side of the dpdk_device calls in dpdk.h. */
#pragma once

#include "dpdk/module.h"

int device_open(const struct dpdk_device_setup *setup, struct dpdk_device **device,
		struct error *error);
void device_close(struct dpdk_device *device);
struct dpdk_device_status device_status(const struct dpdk_device *device);
