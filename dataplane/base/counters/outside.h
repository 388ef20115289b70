/* What the kernel, the devices and the cluster's link count, and the control thread fetches. */
#pragma once

#include "base/counters/cluster.h"

/* clang-format off */
#define DPDK_DEVICE_COUNTERS(X) \
	X(device_frames_in, "Frames that dpdk.device received") \
	X(device_frames_out, "Frames that dpdk.device sent") \
	X(device_bytes_in, "Bytes that dpdk.device received") \
	X(device_bytes_out, "Bytes that dpdk.device sent") \
	X(drop_device_missed, "Frames that dpdk.device dropped because a receive ring was full") \
	X(drop_device_damaged, "Frames that dpdk.device received with errors") \
	X(drop_device_failed, "Frames that dpdk.device failed to send") \
	X(drop_exception_unsent, "Frames from the kernel that dpdk.device had no room for")

#define OUTSIDE_COUNTERS(X) \
	X(xdp_steered, "Datagrams that the XDP program gave to the bypass") \
	X(xdp_missed, "Datagrams for the bypass that the XDP program had to leave to the kernel") \
	X(drop_bypass_full, "Frames dropped because a bypass's receive ring was full") \
	DPDK_DEVICE_COUNTERS(X) \
	CLUSTER_LINK_COUNTERS(X)
/* clang-format on */
