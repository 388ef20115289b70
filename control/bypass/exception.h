/* Makes an exception interface look like its device, to the kernel. */
#pragma once

#include "base/error.h"
#include "dpdk/device.h"
#include "packet/station.h"

/* Gives it the device's MAC and MTU. If there are addresses, it gets them too and is brought up. */
int exception_configure(const struct dpdk_device *device, const struct station_address *addresses,
			unsigned address_count, struct error *error);
/* Tells the kernel whether the device has a link. */
int exception_set_carrier(const struct dpdk_device *device, bool has_link, struct error *error);
