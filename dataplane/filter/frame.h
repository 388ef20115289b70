/* Finds whom a frame is from, and which port it is for. The XDP program and the packet layer both
 * compile this, so it uses no library, and bounds its reads in the one way that the verifier can
 * follow.
 *
 * A frame that it cannot see through goes to the kernel, and is judged at the socket if it gets
 * that far. So is the rest of a fragmented packet, which is nothing without its first fragment.
 */
#pragma once

#include <asm/byteorder.h>
#include <stdbool.h>

#include "filter/shared.h"

#define FRAME_TAGS_MAX 2
#define FRAME_EXTENSIONS_MAX 8

enum frame_type {
	FRAME_TYPE_IPV4 = 0x0800,
	FRAME_TYPE_VLAN = 0x8100,
	FRAME_TYPE_IPV6 = 0x86dd,
	FRAME_TYPE_OUTER_VLAN = 0x88a8,
};

enum frame_protocol {
	PROTOCOL_HOP_OPTIONS = 0,
	PROTOCOL_TCP = 6,
	PROTOCOL_UDP = 17,
	PROTOCOL_ROUTING = 43,
	PROTOCOL_FRAGMENT = 44,
	PROTOCOL_AUTHENTICATION = 51,
	PROTOCOL_DESTINATION_OPTIONS = 60,
};

/* Addresses and ports are in network order, and IPv4 is mapped. */
struct filter_target {
	__u32 address[4];
	__u16 port;
	__u16 protocol; /* PROTOCOL_TCP or PROTOCOL_UDP */
};

struct filter_heading {
	__u32 source[4];
	struct filter_target target;
};

/* BPF would read a word that is declared unaligned a byte at a time. */
#ifdef __bpf__
typedef __u32 frame_word;
#else
typedef __u32 frame_word __attribute__((aligned(1), may_alias));
#endif

SHARED unsigned frame_be16(const __u8 *at)
{
	return (unsigned)at[0] << 8 | at[1];
}

/* These three return where the transport header starts, or 0. */

SHARED const __u8 *frame_read_ipv4(const __u8 *ip, const __u8 *end, struct filter_heading *heading)
{
	const frame_word *words = (const void *)ip;

	if (ip + 20 > end || ip[0] < 0x45 || ip[0] > 0x4f || frame_be16(ip + 6) & 0x1fff)
		return 0;
	heading->source[2] = heading->target.address[2] = __cpu_to_be32(0xffff);
	heading->source[3] = words[3];
	heading->target.address[3] = words[4];
	heading->target.protocol = ip[9];
	return ip + (ip[0] & 0xf) * 4L;
}

SHARED const __u8 *frame_skip_extensions(const __u8 *at, const __u8 *end, __u16 *protocol)
{
	for (int i = 0; i < FRAME_EXTENSIONS_MAX; i++) {
		long len = 8;

		if (*protocol == PROTOCOL_TCP || *protocol == PROTOCOL_UDP || at + len > end)
			break;
		if (*protocol == PROTOCOL_HOP_OPTIONS || *protocol == PROTOCOL_ROUTING ||
		    *protocol == PROTOCOL_DESTINATION_OPTIONS)
			len += at[1] * 8L;
		else if (*protocol == PROTOCOL_AUTHENTICATION)
			len += at[1] * 4L;
		else if (*protocol != PROTOCOL_FRAGMENT || frame_be16(at + 2) & 0xfff8)
			return 0;
		*protocol = at[0];
		at += len;
	}
	return at;
}

SHARED const __u8 *frame_read_ipv6(const __u8 *ip, const __u8 *end, struct filter_heading *heading)
{
	const frame_word *words = (const void *)ip;

	/* A destination that starts with zeros could pass for one of IPv4. */
	if (ip + 40 > end || ip[0] >> 4 != 6 || !words[6])
		return 0;
	for (int i = 0; i < 4; i++) {
		heading->source[i] = words[2 + i];
		heading->target.address[i] = words[6 + i];
	}
	heading->target.protocol = ip[6];
	return frame_skip_extensions(ip + 40, end, &heading->target.protocol);
}

/* Fills in a zeroed `heading`. Returns false unless the frame has a TCP or UDP header's ports. */
SHARED bool frame_read_heading(const __u8 *frame, const __u8 *end, struct filter_heading *heading)
{
	const __u8 *at = frame + 14, *ports = 0;
	unsigned type;

	if (at > end)
		return false;
	type = frame_be16(at - 2);
	for (int i = 0; i < FRAME_TAGS_MAX; i++) {
		if ((type != FRAME_TYPE_VLAN && type != FRAME_TYPE_OUTER_VLAN) || at + 4 > end)
			break;
		type = frame_be16(at + 2);
		at += 4;
	}
	if (type == FRAME_TYPE_IPV4)
		ports = frame_read_ipv4(at, end, heading);
	else if (type == FRAME_TYPE_IPV6)
		ports = frame_read_ipv6(at, end, heading);
	if (!ports || ports + 4 > end)
		return false;
	heading->target.port = __cpu_to_be16(frame_be16(ports + 2));
	return heading->target.protocol == PROTOCOL_TCP || heading->target.protocol == PROTOCOL_UDP;
}
