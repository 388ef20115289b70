#include "base/prefix.h"

#include <errno.h>

#include "base/ascii.h"
#include "base/units.h"

#define IP_BITS 128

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

static bool contains(const struct prefix *prefix, const struct ip *ip)
{
	unsigned whole = prefix->bits / 8, rest = prefix->bits % 8;

	return memcmp(prefix->ip.bytes, ip->bytes, whole) == 0 &&
	       (rest == 0 || (prefix->ip.bytes[whole] ^ ip->bytes[whole]) >> (8 - rest) == 0);
}

bool prefix_list_contains(const struct prefix_list *list, const struct ip *ip)
{
	for (unsigned i = 0; i < list->count; i++)
		if (contains(&list->items[i], ip))
			return true;
	return false;
}
