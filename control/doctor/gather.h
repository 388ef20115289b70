/* Looks at this host. Nothing here attaches a program, binds a socket to a queue, or has the kernel
 * load a module, and what needs a privilege that we lack is recorded as unseen.
 *
 * Each function fills in a zeroed struct.
 */
#pragma once

#include "control/doctor/facts.h"

/* -ENODEV if there is no such interface. */
int gather_link(const char *name, struct link_facts *link, struct error *error);
/* Set `pci->device` first, if there is one. */
void gather_pci(struct pci_facts *pci);
/* `node` is the NIC's. */
void gather_host(int node, struct host_facts *host);
void gather_firewall(struct firewall_facts *firewall);
