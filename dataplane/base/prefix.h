/* Ranges of IP addresses, such as 10.0.0.0/8. */
#pragma once

#include "base/address.h"
#include "base/bytes.h"

#define IP_BITS 128
/* A CDN publishes a few hundred ranges for its proxies. */
#define PREFIX_LIST_MAX 1024

struct prefix {
	struct ip ip;
	unsigned bits; /* of all 128, for IPv4 too */
};

struct prefix_list {
	unsigned count;
	struct prefix items[PREFIX_LIST_MAX];
};

/* Reads ADDRESS/LENGTH, or an address alone, which stands for itself. Returns 0 or -EINVAL. */
int prefix_parse(struct bytes text, struct prefix *prefix);
/* Always with its length, as in 192.0.2.1/32. */
struct address_text prefix_text(const struct prefix *prefix);
/* The same range, with the bits past its length cleared. */
struct prefix prefix_network(const struct prefix *prefix);

bool prefix_contains(const struct prefix *prefix, const struct ip *ip);
bool prefix_list_contains(const struct prefix_list *list, const struct ip *ip);
