/* What the XDP program and its loader share. */
#pragma once

#include <linux/types.h>

#define STEERING_QUEUES_MAX 256
#define STEERING_ENDPOINTS_MAX 65536

/* In network order. An IPv4 address is mapped, as in ::ffff:192.0.2.1. */
struct steering_key {
	__u32 address[4];
	__u16 port;
	__u16 vlan; /* 0 for an untagged frame */
};

struct steering_settings {
	__u32 active;
	__u32 frame_bytes_max; /* not counting a VLAN tag */
	__u8 mac[6];
};

/* Of the datagrams for a listener that came while steering was active. */
struct steering_tally {
	__u64 steered;
	__u64 missed; /* left to the kernel: too long for a frame, or on a queue with no socket */
};
