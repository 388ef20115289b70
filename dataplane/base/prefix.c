#include "base/prefix.h"

#include <errno.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/units.h"

int prefix_parse(struct bytes text, struct prefix *prefix)
{
	char copy[INET6_ADDRSTRLEN + sizeof("/128")];
	char *length = copy;
	uint64_t bits, most;

	if (!ascii_copy(copy, sizeof(copy), text) || ip_parse(strsep(&length, "/"), &prefix->ip))
		return -EINVAL;
	bits = most = strchr(copy, ':') ? IP_BITS : 32;
	if (length && (units_parse_count(length, &bits) || bits > most))
		return -EINVAL;
	prefix->bits = (unsigned)(IP_BITS - most + bits);
	return 0;
}

struct address_text prefix_text(const struct prefix *prefix)
{
	struct address_text text = ip_text(&prefix->ip);
	size_t len = strlen(text.text);

	snprintf(text.text + len, sizeof(text.text) - len, "/%u",
		 prefix->bits - (ip_is_v4(&prefix->ip) ? IP_V4_OFFSET * 8 : 0));
	return text;
}

struct prefix prefix_network(const struct prefix *prefix)
{
	struct prefix network = *prefix;

	for (unsigned bit = prefix->bits; bit < IP_BITS; bit++)
		network.ip.bytes[bit / 8] &= (uint8_t) ~(0x80 >> bit % 8);
	return network;
}

bool prefix_contains(const struct prefix *prefix, const struct ip *ip)
{
	unsigned whole = prefix->bits / 8, rest = prefix->bits % 8;

	return memcmp(prefix->ip.bytes, ip->bytes, whole) == 0 &&
	       (rest == 0 || (prefix->ip.bytes[whole] ^ ip->bytes[whole]) >> (8 - rest) == 0);
}

bool prefix_list_contains(const struct prefix_list *list, const struct ip *ip)
{
	for (unsigned i = 0; i < list->count; i++)
		if (prefix_contains(&list->items[i], ip))
			return true;
	return false;
}
