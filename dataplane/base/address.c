#include "base/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>

static in_addr_t v4_number(const struct ip *ip)
{
	in_addr_t number;

	memcpy(&number, ip->bytes + IP_V4_OFFSET, sizeof(number));
	return ntohl(number);
}

static bool is_v6(const struct ip *ip, const struct in6_addr *address)
{
	return memcmp(ip->bytes, address, sizeof(ip->bytes)) == 0;
}

bool ip_is_wildcard(const struct ip *ip)
{
	return ip_is_v4(ip) ? v4_number(ip) == INADDR_ANY : is_v6(ip, &in6addr_any);
}

bool ip_is_loopback(const struct ip *ip)
{
	if (ip_is_v4(ip))
		return ip->bytes[IP_V4_OFFSET] == IN_LOOPBACKNET;
	return is_v6(ip, &in6addr_loopback);
}

bool ip_is_unicast(const struct ip *ip)
{
	if (ip_is_wildcard(ip))
		return false;
	if (ip_is_v4(ip))
		return !IN_MULTICAST(v4_number(ip)) && v4_number(ip) != INADDR_BROADCAST;
	return ip->bytes[0] != 0xff;
}

int ip_parse(const char *text, struct ip *ip)
{
	struct in_addr v4;

	if (inet_pton(AF_INET, text, &v4) == 1) {
		*ip = ip_from_v4(&v4);
		return 0;
	}
	return inet_pton(AF_INET6, text, ip->bytes) == 1 ? 0 : -EINVAL;
}

struct address_text ip_text(const struct ip *ip)
{
	struct address_text out;

	if (ip_is_v4(ip))
		inet_ntop(AF_INET, ip->bytes + IP_V4_OFFSET, out.text, sizeof(out.text));
	else
		inet_ntop(AF_INET6, ip->bytes, out.text, sizeof(out.text));
	return out;
}

struct address_text endpoint_text(const struct endpoint *endpoint)
{
	struct address_text out;

	snprintf(out.text, sizeof(out.text), ip_is_v4(&endpoint->ip) ? "%.15s:%u" : "[%.45s]:%u",
		 ip_text(&endpoint->ip).text, endpoint->port);
	return out;
}

struct endpoint endpoint_from_socket(const union socket_address *address)
{
	if (address->any.sa_family == AF_INET)
		return (struct endpoint){ ip_from_v4(&address->v4.sin_addr),
					  ntohs(address->v4.sin_port) };
	return (struct endpoint){ ip_from_v6(&address->v6.sin6_addr),
				  ntohs(address->v6.sin6_port) };
}

socklen_t endpoint_to_socket(const struct endpoint *endpoint, union socket_address *address)
{
	if (ip_is_v4(&endpoint->ip)) {
		address->v4 = (struct sockaddr_in){
			.sin_family = AF_INET,
			.sin_port = htons(endpoint->port),
			.sin_addr.s_addr = htonl(v4_number(&endpoint->ip)),
		};
		return sizeof(address->v4);
	}
	address->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6,
					     .sin6_port = htons(endpoint->port) };
	memcpy(&address->v6.sin6_addr, endpoint->ip.bytes, sizeof(endpoint->ip.bytes));
	return sizeof(address->v6);
}
