/* Asks the kernel about the interface that a bypass runs on. Nothing here changes it. */
#pragma once

#include "base/error.h"
#include "packet/station.h"

struct interface {
	const char *name; /* borrowed */
	struct station_device device;
	bool is_veth;
	unsigned queue_count; /* for receiving; attaching an XDP program can change it */
};

/* Fails for an interface that no bypass can run on. */
int interface_inspect(const char *name, struct interface *interface, struct error *error);

/* Whether the NIC is set to take the VLAN tag out of each frame that it receives. */
bool interface_strips_tags(const char *name);
