/* Counters of the packet layer and its ports. */
#pragma once

#define BYPASS_COUNTERS(X) \
	X(bypass_frames_in, "Frames received by a bypass") \
	X(bypass_frames_out, "Frames given to a bypass to send") \
	X(bypass_neighbour_replies, "ARP requests and neighbour solicitations answered") \
	X(bypass_detours, "Datagrams left to a socket for their size or a full transmit ring") \
	X(exception_frames_in, "Frames from dpdk.device given to the kernel") \
	X(exception_frames_out, "Frames from the kernel given to dpdk.device to send") \
	X(drop_exception_full, "Frames from dpdk.device dropped because the kernel had no room") \
	X(bypass_unrouted, "Datagrams left to a socket for want of a next hop on the bypass") \
	X(drop_frame_malformed, "Frames dropped for headers that are cut short or inconsistent") \
	X(drop_frame_unsupported, "Frames dropped because they are not plain, whole UDP") \
	X(drop_frame_not_ours, "Frames dropped because no listener has their address and port") \
	X(drop_frame_martian, "Frames dropped for a source that cannot be genuine") \
	X(drop_frame_checksum, "Frames dropped for a wrong IP or UDP checksum") \
	X(drop_device_full, "Frames for dpdk.device dropped because its transmit ring was full") \
	X(drop_device_too_large, "Datagrams for dpdk.device dropped because they exceed its MTU") \
	X(drop_device_absent, "Datagrams for dpdk.device dropped because it was not serving") \
	X(drop_device_unsent, "Frames that a stalled device had not taken when its bypass closed")
