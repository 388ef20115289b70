#include "proto/datagram/link_parts.h"

void link_init(struct link *link, const struct link_setup *setup)
{
	*link = (struct link){ .setup = *setup };
	list_init(&link->sender.flight);
	list_init(&link->sender.lost);
	list_init(&link->receiver.held);
	congestion_init(&link->congestion);
}

static void discard_all(struct link *link, struct list *packets)
{
	list_for_each (node, packets)
		link_discard(link, link_packet_of(node));
}

void link_release(struct link *link)
{
	discard_all(link, &link->sender.flight);
	discard_all(link, &link->sender.lost);
	discard_all(link, &link->receiver.held);
	link_drop_parity(link, &link->sender.parity);
	link_drop_parity(link, &link->receiver.parity);
}

struct link_packet *link_keep(struct link *link, uint32_t sequence, struct bytes frames)
{
	struct link_packet *packet = link->setup.ops->alloc(link, sizeof(*packet) + frames.len);

	if (!packet)
		return NULL;
	*packet = (struct link_packet){ .sequence = sequence, .len = (uint16_t)frames.len };
	list_init(&packet->node);
	bytes_copy(packet->frames, frames);
	return packet;
}

void link_discard(struct link *link, struct link_packet *packet)
{
	list_remove(&packet->node);
	link->setup.ops->free(link, packet);
}

struct parity *link_new_parity(struct link *link, uint32_t first)
{
	struct parity *parity = link->setup.ops->alloc(link, sizeof(*parity) + link_capacity(link));

	if (parity)
		parity_start(parity, first);
	return parity;
}

void link_drop_parity(struct link *link, struct parity **parity)
{
	if (*parity)
		link->setup.ops->free(link, *parity);
	*parity = NULL;
}

void link_transmit(struct link *link, struct wire_packet packet)
{
	uint8_t head[WIRE_DATA_HEAD_BYTES];
	struct writer out = writer_over(head, sizeof(head));

	packet.id = link->setup.id;
	packet.from_server = link->setup.is_server;
	packet.ack = link->receiver.next;
	wire_put_head(&out, &packet);
	link->setup.ops->send(link, writer_bytes(&out), packet.body);
}

void link_count(struct link *link, enum link_event event)
{
	if (link->setup.ops->count)
		link->setup.ops->count(link, event);
}
