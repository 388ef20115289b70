/* The host's PCI network devices, whichever driver has them. It needs no privilege. */
#pragma once

#include <jansson.h>

/* The caller owns the list, which docs/doctor.md describes. */
json_t *nic_list(void);
