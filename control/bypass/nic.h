/* The NIC that bypass.interface and dpdk.device both name, as it goes from the kernel to DPDK and
 * back. The root helper does the moving, and this opens and closes DPDK's port in between.
 *
 * Threading: only the control thread makes these calls.
 */
#pragma once

#include "control/bypass/device.h"
#include "control/nic/helper.h"

struct bypass_nic {
	/* What the bypass goes by: as configured, but with no dpdk.device if that shares its kernel
	 * driver, so that DPDK runs over AF_XDP. */
	struct bypass_options options;
	struct nic_device shared; /* such a device; else zeroed */
	bool is_movable; /* dpdk mode takes it from the kernel */
	bool is_away; /* from the first step of taking it, until the kernel has it again */
	bool had_carrier;
	struct helper helper;
	struct error no_helper; /* why it did not start */
};

/* Gives back what dead daemons left, and starts the root helper if the options need one. Call it
 * before any thread starts, and before opening what the helper must not inherit. */
void bypass_nic_start(struct bypass_nic *nic, const struct bypass_options *options);
void bypass_nic_stop(struct bypass_nic *nic);

/* The checks before each move. They leave the NIC where it is. */
int bypass_nic_prepare_taking(struct bypass_nic *nic, bool is_forced, unsigned worker_count,
			      bool *has_default_route, struct error *error);
int bypass_nic_prepare_return(struct bypass_nic *nic, struct error *error);

/* Opens `device`, whose exception interface then has all that the NIC had. Call
 * bypass_nic_give_back() after a failure too. */
int bypass_nic_take(struct bypass_nic *nic, bool is_forced, unsigned worker_count,
		    struct dpdk_device **device, struct error *error);
/* Closes `device` if it is open. If the kernel gets the NIC but not all that was on it, this
 * succeeds and fills in `warning`. */
int bypass_nic_give_back(struct bypass_nic *nic, struct dpdk_device **device, struct error *warning,
			 struct error *error);

/* A change of driver resets the link. False if it was up before, and does not come up again. */
bool bypass_nic_await_link(const struct bypass_nic *nic);
