/* Reads the bypass's options. Its public half is declared in bypass.h. */
#pragma once

#include "control/bypass/bypass.h"
#include "packet/station.h"

#define DPDK_ADDRESSES_MAX 64

/* Reads dpdk.address. Returns how many it has, or a negative errno. */
int bypass_parse_addresses(const char *text, struct station_address addresses[DPDK_ADDRESSES_MAX],
			   struct error *error);

/* Whether dpdk.device is meant as a PCI address, as opposed to a virtual device. */
bool bypass_device_is_pci(const struct bypass_options *options);

/* Whether `path` runs on dpdk.device, as opposed to bypass.interface. */
static inline bool bypass_uses_device(const struct bypass_options *options, enum bypass_path path)
{
	return path == BYPASS_DPDK && *options->dpdk_device;
}

/* Refuses a change of listeners that leaves the bypass on `device` with nothing to serve. */
int bypass_check_station(const struct station *before, const struct station *after,
			 const char *device, struct error *error);
