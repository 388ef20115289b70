/* Datagrams out of Ethernet frames and into them, over IPv4 and IPv6. Nothing here keeps state. */
#pragma once

#include "packet/headers.h"
#include "packet/queue.h"
#include "packet/routes.h"
#include "packet/station.h"

enum frame_verdict {
	FRAME_DATAGRAM,
	FRAME_MALFORMED,
	FRAME_UNSUPPORTED, /* another protocol, two VLAN tags, a fragment, or IP options */
	FRAME_NOT_OURS,
	FRAME_MARTIAN,
	FRAME_BAD_CHECKSUM,
};

/* Makes the checks that the kernel would have. The datagram's payload points into the frame. */
enum frame_verdict udp_parse(const struct station *station, struct bytes frame,
			     const struct frame_notes *notes, struct datagram *datagram);

static inline bool udp_fits(const struct hop *hop, const struct flow *flow, size_t payload_len)
{
	size_t ip_len =
		ip_is_v4(&flow->local) ? sizeof(struct ipv4_header) : sizeof(struct ipv6_header);

	return ip_len + sizeof(struct udp_header) + payload_len <= hop->mtu;
}

/* Fills in a frame for a payload that fits, and leaves its UDP checksum for a device to finish. */
void udp_build(const struct station *station, const struct hop *hop, const struct flow *flow,
	       struct bytes head, struct bytes body, struct frame *frame);
/* Stands in for a device that cannot. A burst at a time, since reading a frame just after writing
 * it stalls the processor. */
void udp_finish(struct frame *frames, unsigned count);
