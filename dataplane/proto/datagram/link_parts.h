/* What the files of the link share: link_send.c is its sender, link_receive.c its receiver. */
#pragma once

#include "proto/datagram/link.h"
#include "proto/datagram/parity.h"

/* A copy of a DATA packet's frames, on one of the link's lists. */
struct link_packet {
	struct list node;
	uint64_t sent_ns;
	uint32_t sequence;
	uint32_t transmission; /* its latest, among all of the link's */
	uint32_t earlier_transmission; /* the one before that */
	uint16_t len;
	uint16_t consumed; /* by deliver(), of one that is held */
	bool was_resent;
	uint8_t frames[];
};

/* NULL when out of memory. */
struct link_packet *link_keep(struct link *link, uint32_t sequence, struct bytes frames);
/* Takes it off its list, and frees it. */
void link_discard(struct link *link, struct link_packet *packet);

/* NULL when out of memory. */
struct parity *link_new_parity(struct link *link, uint32_t first);
/* Harmless on NULL, which is what it leaves. */
void link_drop_parity(struct link *link, struct parity **parity);

/* Fills in the id, the side and the cumulative ack. */
void link_transmit(struct link *link, struct wire_packet packet);
void link_count(struct link *link, enum link_event event);

/* The sender's. Returns false for an ack of what was never sent. */
bool link_take_ack(struct link *link, uint32_t ack, struct bytes bitmap, uint64_t now_ns);
void link_close_group(struct link *link);

static inline struct link_packet *link_packet_of(const struct list *node)
{
	return container_of(node, struct link_packet, node);
}

/* Of the packet that lies `offset` after the cumulative ack, in byte `offset / 8` of a bitmap. */
static inline uint8_t link_bitmap_bit(uint32_t offset)
{
	return (uint8_t)(1 << offset % 8);
}
