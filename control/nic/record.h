/* The record of a NIC that has been taken: all that is needed to give it back. It is on disk before
 * the NIC is touched, and until it is whole again. docs/nic.md has the format, which every later
 * release must read.
 *
 * Whoever reads or changes a record holds the device's lock.
 */
#pragma once

#include <sys/types.h>

#include "control/nic/channels.h"
#include "control/nic/device.h"
#include "control/nic/snapshot.h"

/* Not under /run/yodel, which may belong to the daemon's user, and go when its service stops. */
#define RECORD_FOLDER "/run/yodel-nic"
#define RECORD_SUFFIX ".json"

struct record {
	struct pci_address device;
	pid_t daemon;
	char driver[64];
	char driver_override[64]; /* empty if it had none */
	struct channels channels;
	struct snapshot snapshot; /* the owner of the record clears it */
};

/* Opens the file to flock(), making the folder if need be. Gives a descriptor or a negative errno.
 */
int record_open_lock(const struct pci_address *device, struct error *error);

/* Replaces any earlier record in one step, and syncs it. */
int record_write(const struct record *record, struct error *error);
/* -ENOENT if there is none, and -ESTALE if it is from an earlier boot. */
int record_read(const struct pci_address *device, struct record *record, struct error *error);
void record_remove(const struct pci_address *device);
