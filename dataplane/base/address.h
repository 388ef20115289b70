/* IP addresses and endpoints, in one form for both families. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <string.h>

#include "base/vector.h"

/* In network order. An IPv4 address is mapped, as in ::ffff:192.0.2.1. */
struct ip {
	uint8_t bytes[16];
};

#define IP_V4_OFFSET 12

struct endpoint {
	struct ip ip;
	uint16_t port; /* in host order */
};

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct address_text {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

/* Made as a vector, and so stored in one piece: reading what several stores have only just written
 * stalls the processor. */
static inline struct ip ip_from_v4(const void *four_bytes)
{
	uint32_t last_word;
	struct ip ip;

	memcpy(&last_word, four_bytes, sizeof(last_word));
	vector_store(&ip, (byte_vector)(word_vector){ 0, 0, htonl(0xffff), last_word });
	return ip;
}

static inline struct ip ip_from_v6(const void *sixteen_bytes)
{
	struct ip ip;

	memcpy(ip.bytes, sixteen_bytes, sizeof(ip.bytes));
	return ip;
}

static inline bool ip_is_v4(const struct ip *ip)
{
	static const uint8_t prefix[IP_V4_OFFSET] = { [10] = 0xff, [11] = 0xff };

	return memcmp(ip->bytes, prefix, sizeof(prefix)) == 0;
}

static inline bool ip_equal(const struct ip *a, const struct ip *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

static inline bool endpoint_equal(const struct endpoint *a, const struct endpoint *b)
{
	return a->port == b->port && ip_equal(&a->ip, &b->ip);
}

/* In fe80::/10, where an address means something only together with its interface. */
static inline bool ip_is_link_local(const struct ip *ip)
{
	return ip->bytes[0] == 0xfe && (ip->bytes[1] & 0xc0) == 0x80;
}

/* 0.0.0.0 or :: */
bool ip_is_wildcard(const struct ip *ip);
bool ip_is_loopback(const struct ip *ip);
/* Neither a wildcard, a multicast group nor 255.255.255.255. */
bool ip_is_unicast(const struct ip *ip);

/* Reads a numeric address of either family, without brackets. Returns 0 or -EINVAL. */
int ip_parse(const char *text, struct ip *ip);

/* As in printf("%s", ip_text(ip).text). */
struct address_text ip_text(const struct ip *ip);
struct address_text endpoint_text(const struct endpoint *endpoint);

/* `address` is AF_INET or AF_INET6. */
struct endpoint endpoint_from_socket(const union socket_address *address);
/* Gives AF_INET for an IPv4 endpoint, else AF_INET6, and returns the length. */
socklen_t endpoint_to_socket(const struct endpoint *endpoint, union socket_address *address);
