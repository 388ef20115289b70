/* Ethernet frames, through the packet layer's parser, the filter's, and the neighbour answers. */
#include "filter/frame.h"

#include <stdlib.h>

#include "packet/neighbour.h"
#include "packet/udp.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/frames.h"

/* An input's first byte. */
#define IP_SUM_IS_GOOD 0x01
#define UDP_SUM_IS_GOOD 0x02
#define TAG_WAS_STRIPPED 0x04
#define NEEDS_SEAL 0x08
#define IS_ON_DEVICE 0x10

/* The filter must see every datagram that is served, and as from the same client. */
static void check_datagram(struct bytes frame, const struct datagram *datagram,
			   const struct filter_heading *heading)
{
	assert_true(datagram->payload.data >= frame.data &&
		    datagram->payload.data + datagram->payload.len <= frame.data + frame.len);
	assert_memory_equal(heading->source, datagram->flow.remote.ip.bytes, sizeof(struct ip));
	assert_memory_equal(heading->target.address, datagram->flow.local.bytes, sizeof(struct ip));
	assert_int_equal(be16toh(heading->target.port), OUR_PORT);
}

static void examine(const struct station *station, struct bytes bytes, uint8_t flags)
{
	const struct frame_notes notes = { flags & IP_SUM_IS_GOOD, flags & UDP_SUM_IS_GOOD,
					   flags & TAG_WAS_STRIPPED, .vlan_tci = flags >> 5 };
	EXACT struct bytes frame = exact_copy(bytes);
	struct filter_heading heading = { 0 };
	bool is_seen = frame_read_heading(frame.data, frame.data + frame.len, &heading);
	uint8_t reply[NEIGHBOUR_REPLY_MAX];
	struct datagram datagram;

	assert_true(neighbour_answer(station, frame, reply) <= sizeof(reply));
	if (udp_parse(station, frame, &notes, &datagram) == FRAME_DATAGRAM) {
		assert_true(is_seen);
		check_datagram(frame, &datagram, &heading);
	}
}

void fuzz_frame(struct bytes input)
{
	const struct listener listeners[] = {
		{ .kind = LISTENER_UDP, .endpoint = { ip_of("0.0.0.0"), OUR_PORT } },
		{ .kind = LISTENER_UDP, .endpoint = { ip_of("::"), OUR_PORT } },
	};
	struct cursor in = cursor_over(input);
	uint8_t flags = cursor_u8(&in);
	struct test_frame frame = { .len = MIN(in.rest.len, sizeof(frame.data)) };
	struct station *station;

	if (!frame.len)
		return;
	memcpy(frame.data, in.rest.data, frame.len);
	if (flags & NEEDS_SEAL && frame.len >= AT_IPV6_UDP + sizeof(struct udp_header))
		frame_seal(&frame);
	station = station_for(flags & IS_ON_DEVICE ? LINK_DEVICE : LINK_INTERFACE, listeners,
			      ARRAY_SIZE(listeners));
	examine(station, frame_bytes(&frame), flags);
	free(station);
}
