/* What `status` and `stats` say of dpdk.device. `device` is NULL while it is not open. */
#pragma once

#include <jansson.h>

#include "dpdk/device.h"

json_t *describe_device(const struct dpdk_device *device);
void add_device_counters(json_t *object, const struct dpdk_device *device);
