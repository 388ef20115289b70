/* What the readers of the kernel's tables share. */
#pragma once

#include <net/ethernet.h>
#include <stdlib.h>

#include "base/address.h"
#include "control/nic/netlink.h"

/* Makes room for an item after the first `count`, in an array that only this has grown. Gives NULL
 * and leaves the array as it was when out of memory. */
static inline void *grow_array(void *array, unsigned count, size_t item_size)
{
	bool is_full = (count & (count - 1)) == 0;

	return is_full ? reallocarray(array, MAX(2 * (size_t)count, 1), item_size) : array;
}

static inline bool family_is_ip(unsigned family)
{
	return family == AF_INET || family == AF_INET6;
}

/* An address of either family, told by its length; :: if it has neither's. */
static inline struct ip ip_of_payload(const void *payload, size_t len)
{
	if (len == sizeof(struct in_addr))
		return ip_from_v4(payload);
	return len == sizeof(struct in6_addr) ? ip_from_v6(payload) : (struct ip){ 0 };
}

static inline struct ip ip_of_attribute(const struct nlattr *attribute)
{
	if (!attribute)
		return (struct ip){ 0 };
	return ip_of_payload(mnl_attr_get_payload(attribute), mnl_attr_get_payload_len(attribute));
}

/* NULL unless the attribute is there and has the length of a MAC. */
static inline const uint8_t *mac_of_attribute(const struct nlattr *attribute)
{
	return attribute && mnl_attr_get_payload_len(attribute) == ETH_ALEN
		       ? mnl_attr_get_payload(attribute)
		       : NULL;
}
