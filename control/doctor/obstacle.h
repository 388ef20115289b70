/* The doctor's checks, for a switch to dpdk mode on a PCI device. */
#pragma once

#include "control/doctor/facts.h"

/* Gives 0 if nothing on this host keeps DPDK from taking the device through vfio-pci. Otherwise it
 * gives a negative errno, and `error` has the first obstacle and its remedy. It changes nothing.
 *
 * The caller judges a default route, and loads the DPDK module. A device that shares its kernel
 * driver is an obstacle, so ask nic_device_shares_driver() first. */
int doctor_check_pci(const struct pci_address *address, unsigned workers, struct error *error);

/* The judging half of that. */
int doctor_first_obstacle(const struct facts *facts, struct error *error);
