/* Moves one PCI device between drivers, through sysfs. It needs root. */
#pragma once

#include <sys/types.h>

#include "control/nic/record.h"

/* Binds the device to vfio-pci, and lets `user` open its group. */
int binding_take(const struct record *record, uid_t user, struct error *error);
/* Binds it to the driver in the record, unless it has that one, and waits for its interface. */
int binding_restore(const struct record *record, char interface[IF_NAMESIZE], struct error *error);
