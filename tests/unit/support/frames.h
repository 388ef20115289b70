/* Ethernet frames for tests, made byte by byte and with none of the packet layer's code. */
#pragma once

#include "packet/station.h"

#define OUR_IPV4 "192.0.2.1"
#define OUR_IPV6 "2001:db8::1"
#define PEER_IPV4 "192.0.2.2"
#define PEER_IPV6 "2001:db8::2"
#define ELSEWHERE_IPV4 "198.51.100.1" /* the host's, on another interface */
#define OUR_PORT 9001
#define PEER_PORT 40000
#define OUR_IFINDEX 7

/* Offsets into a frame. */
#define AT_TYPE 12
#define AT_IP 14
#define AT_IPV4_UDP 34
#define AT_IPV6_UDP 54

extern const uint8_t our_mac[ETH_ALEN], peer_mac[ETH_ALEN];

struct test_frame {
	uint8_t data[2048];
	size_t len;
};

/* In frame_make(), what is left out is the peer's IPv4 datagram to us. */
struct frame_recipe {
	const char *from, *to;
	uint16_t from_port, to_port;
	const uint8_t *from_mac, *to_mac;
	struct bytes payload;
};

#define frame_make(...) frame_from_recipe((struct frame_recipe){ __VA_ARGS__ })
struct test_frame frame_from_recipe(struct frame_recipe recipe);
/* The peer asks who has `target`, by ARP or by a neighbour solicitation from `from`. */
struct test_frame frame_arp_request(const char *target);
struct test_frame frame_solicitation(const char *from, const char *target);

/* A copy with an 802.1Q tag put in. Seal it first. */
struct test_frame frame_tagged(struct test_frame frame, uint16_t control);

/* Makes the checksums right for what the headers now say. */
void frame_seal(struct test_frame *frame);
uint16_t frame_pseudo_header_sum(const struct test_frame *frame);
void frame_put16(struct test_frame *frame, size_t at, unsigned number);

static inline struct bytes frame_bytes(const struct test_frame *frame)
{
	return bytes_of(frame->data, frame->len);
}

struct ip ip_of(const char *text);

/* A station with our addresses and an MTU of 1500. Release it with free(). */
struct station *station_for(enum hop_link link, const struct listener *listeners, unsigned count);
