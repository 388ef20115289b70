/* The steps that take a NIC from the kernel and give it back. All but custody_vet() need root.
 *
 * Whatever one step must know of another is in the record, so any process can finish what another
 * began. The order is vet, take, furnish; and then update, give back.
 */
#pragma once

#include "control/nic/record.h"

struct custody {
	struct pci_address device;
	char interface[IF_NAMESIZE];
	pid_t daemon;
	int lock_fd; /* a forked process shares the lock, which lasts until both have ended */
	bool is_held;
};

/* What a step has found out. */
struct custody_report {
	struct link_identity identity; /* by take */
	bool has_default_route; /* by vet */
	bool is_incomplete; /* by give back, which succeeded: the error says what is missing */
	struct error error;
};

struct interface_name {
	char text[IF_NAMESIZE];
};

/* The name that the exception interface must have until it is furnished. */
struct interface_name custody_stand_in(const struct pci_address *device);

/* Makes the checks of custody_take(), and changes nothing. */
int custody_vet(const struct custody *custody, bool is_forced, struct custody_report *report);
/* Writes the record, and binds the device to vfio-pci for `user`. Give it back after a failure. */
int custody_take(struct custody *custody, bool is_forced, uid_t user,
		 struct custody_report *report);
/* Gives the exception interface all that the NIC had. */
int custody_furnish(const struct custody *custody, struct custody_report *report);
/* Records the exception interface as it is now, so that changes to it go back with the NIC. Fails
 * if something has been put on it that would be lost. */
int custody_update(const struct custody *custody, struct custody_report *report);
/* Does nothing unless the NIC is held. After a failure it is still held. */
int custody_give_back(struct custody *custody, struct custody_report *report);

/* Takes the device's lock. It waits for a dead daemon's helper; -EBUSY means a live daemon. */
int custody_lock(struct custody *custody, struct error *error);
void custody_unlock(struct custody *custody);
