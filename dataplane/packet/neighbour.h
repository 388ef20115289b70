/* Answers ARP (RFC 826) and IPv6 neighbour solicitations (RFC 4861), for a device that has no
 * kernel behind it to do so. Nothing is learnt: a flow carries its own next hop. */
#pragma once

#include "packet/station.h"

#define NEIGHBOUR_REPLY_MAX 86

/* If `frame` asks who has one of the device's addresses, writes the answer and returns its length.
 * Otherwise returns 0. */
size_t neighbour_answer(const struct station *station, struct bytes frame,
			uint8_t reply[NEIGHBOUR_REPLY_MAX]);
