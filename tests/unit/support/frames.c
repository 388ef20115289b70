#include "tests/unit/support/frames.h"

#include "base/writer.h"
#include "tests/unit/support/unit.h"

const uint8_t our_mac[ETH_ALEN] = { 2, 0, 0, 0, 0, 1 };
const uint8_t peer_mac[ETH_ALEN] = { 2, 0, 0, 0, 0, 2 };
static const uint8_t broadcast_mac[ETH_ALEN] = { 255, 255, 255, 255, 255, 255 };

struct ip ip_of(const char *text)
{
	struct ip ip;

	assert_int_equal(ip_parse(text, &ip), 0);
	return ip;
}

static uint16_t slow_sum(uint32_t sum, const uint8_t *data, size_t len)
{
	for (size_t i = 0; i < len; i++)
		sum += i % 2 ? data[i] : data[i] << 8;
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return (uint16_t)sum;
}

void frame_put16(struct test_frame *frame, size_t at, unsigned number)
{
	frame->data[at] = (uint8_t)(number >> 8);
	frame->data[at + 1] = (uint8_t)number;
}

static bool is_ipv4(const struct test_frame *frame)
{
	return frame->data[AT_TYPE] != ETHERTYPE_IPV6 >> 8;
}

uint16_t frame_pseudo_header_sum(const struct test_frame *frame)
{
	const uint8_t *ip = frame->data + AT_IP;

	if (is_ipv4(frame))
		return slow_sum(ip[9] + frame->len - AT_IPV4_UDP, ip + 12, 8);
	return slow_sum(ip[6] + frame->len - AT_IPV6_UDP, ip + 8, 32);
}

void frame_seal(struct test_frame *frame)
{
	size_t start = is_ipv4(frame) ? AT_IPV4_UDP : AT_IPV6_UDP;
	bool is_icmp = !is_ipv4(frame) && frame->data[AT_IP + 6] == IPPROTO_ICMPV6;
	size_t field = start + (is_icmp ? 2 : 6);
	uint16_t checksum;

	frame_put16(frame, field, 0);
	checksum =
		~slow_sum(frame_pseudo_header_sum(frame), frame->data + start, frame->len - start);
	frame_put16(frame, field, checksum ? checksum : 0xffff);
	if (is_ipv4(frame)) {
		frame_put16(frame, AT_IP + 10, 0);
		frame_put16(frame, AT_IP + 10, (uint16_t)~slow_sum(0, frame->data + AT_IP, 20));
	}
}

struct test_frame frame_tagged(struct test_frame frame, uint16_t control)
{
	memmove(frame.data + AT_TYPE + 4, frame.data + AT_TYPE, frame.len - AT_TYPE);
	frame.len += 4;
	frame_put16(&frame, AT_TYPE, ETHERTYPE_VLAN);
	frame_put16(&frame, AT_TYPE + 2, control);
	return frame;
}

static void write_ethernet(struct writer *out, const uint8_t *from, const uint8_t *to,
			   uint16_t type)
{
	writer_put(out, bytes_of(to, ETH_ALEN));
	writer_put(out, bytes_of(from, ETH_ALEN));
	writer_be16(out, type);
}

/* An address in IPv6's notation is written as IPv6, even if it is a mapped one. */
static void write_ip(struct writer *out, const char *text)
{
	struct ip ip = ip_of(text);

	writer_put(out,
		   bytes_after(bytes_of(&ip, sizeof(ip)), strchr(text, ':') ? 0 : IP_V4_OFFSET));
}

static void write_ip_header(struct writer *out, const char *from, const char *to, uint8_t protocol,
			    size_t payload_len)
{
	if (strchr(to, ':')) {
		writer_be32(out, 0x60000000);
		writer_be16(out, (uint16_t)payload_len);
		writer_u8(out, protocol);
		writer_u8(out, protocol == IPPROTO_ICMPV6 ? 255 : 64);
	} else {
		writer_be32(out, 0x45000000 + 20 + payload_len);
		writer_be32(out, 0x4000); /* no id; do not fragment */
		writer_be32(out, 64 << 24 | protocol << 16);
	}
	write_ip(out, from);
	write_ip(out, to);
}

struct test_frame frame_from_recipe(struct frame_recipe recipe)
{
	struct test_frame frame = { 0 };
	struct writer out = writer_over(frame.data, sizeof(frame.data));
	const char *to = recipe.to ?: OUR_IPV4;
	bool is_v6 = strchr(to, ':');

	write_ethernet(&out, recipe.from_mac ?: peer_mac, recipe.to_mac ?: our_mac,
		       is_v6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP);
	write_ip_header(&out, recipe.from ?: (is_v6 ? PEER_IPV6 : PEER_IPV4), to, IPPROTO_UDP,
			8 + recipe.payload.len);
	writer_be16(&out, recipe.from_port ?: PEER_PORT);
	writer_be16(&out, recipe.to_port ?: OUR_PORT);
	writer_be32(&out, (8 + recipe.payload.len) << 16);
	writer_put(&out, recipe.payload);
	assert_true(writer_fits(&out));
	frame.len = out.len;
	frame_seal(&frame);
	return frame;
}

struct test_frame frame_arp_request(const char *target)
{
	static const uint8_t unknown_mac[ETH_ALEN];
	struct test_frame frame = { 0 };
	struct writer out = writer_over(frame.data, sizeof(frame.data));

	write_ethernet(&out, peer_mac, broadcast_mac, ETHERTYPE_ARP);
	writer_be64(&out, 0x0001080006040001); /* Ethernet, IPv4, their lengths, a request */
	writer_put(&out, bytes_of(peer_mac, ETH_ALEN));
	write_ip(&out, PEER_IPV4);
	writer_put(&out, bytes_of(unknown_mac, ETH_ALEN));
	write_ip(&out, target);
	frame.len = out.len;
	return frame;
}

struct test_frame frame_solicitation(const char *from, const char *target)
{
	struct test_frame frame = { 0 };
	struct writer out = writer_over(frame.data, sizeof(frame.data));

	write_ethernet(&out, peer_mac, broadcast_mac, ETHERTYPE_IPV6);
	write_ip_header(&out, from, "ff02::1:ff00:1", IPPROTO_ICMPV6, 24);
	writer_be64(&out, UINT64_C(135) << 56);
	write_ip(&out, target);
	frame.len = out.len;
	frame_seal(&frame);
	return frame;
}

struct station *station_for(enum hop_link link, const struct listener *listeners, unsigned count)
{
	const struct station_address addresses[] = {
		{ .ip = ip_of(OUR_IPV4), .prefix_len = 24, .on_device = true },
		{ .ip = ip_of(OUR_IPV6),
		  .prefix_len = 64,
		  .on_device = true,
		  .ifindex = OUR_IFINDEX },
		{ .ip = ip_of(ELSEWHERE_IPV4), .prefix_len = 31 },
		{ .ip = ip_of("127.0.0.1"), .prefix_len = 8 },
	};
	struct station_device device = { .link = link, .mtu = 1500, .ifindex = OUR_IFINDEX };
	struct station *station;

	memcpy(device.mac, our_mac, ETH_ALEN);
	station = station_new(&device, addresses, ARRAY_SIZE(addresses),
			      listeners_first(listeners, count));
	assert_non_null(station);
	return station;
}
