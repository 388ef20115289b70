/* Asks the kernel what an interface's driver can do with XDP. */
#pragma once

#include "control/doctor/drivers.h"

/* XDP_UNKNOWN where the kernel does not say, as before Linux 6.3. */
enum xdp_support xdp_features_of(unsigned ifindex);
