#include "proto/datagram/link_parts.h"

/* The node that a packet with this sequence goes before, or NULL if one is held already. It walks
 * backwards, since most packets are the newest. */
static struct list *place_to_hold(struct link_receiver *receiver, uint32_t sequence)
{
	struct list *node = receiver->held.prev;

	while (node != &receiver->held && wire_is_before(sequence, link_packet_of(node)->sequence))
		node = node->prev;
	if (node != &receiver->held && link_packet_of(node)->sequence == sequence)
		return NULL;
	return node->next;
}

static bool is_news(struct link_receiver *receiver, uint32_t sequence)
{
	return sequence - receiver->next < WIRE_WINDOW && place_to_hold(receiver, sequence);
}

static bool hold(struct link *link, uint32_t sequence, struct bytes frames)
{
	struct link_packet *packet = link_keep(link, sequence, frames);

	if (packet)
		list_append(place_to_hold(&link->receiver, sequence), &packet->node);
	return packet != NULL;
}

/* Offers what is left of the next packet, and returns how much of it was consumed. */
static size_t offer(struct link *link, struct bytes frames)
{
	size_t consumed = link->setup.ops->deliver(link, frames);

	link->receiver.paused = consumed < frames.len;
	if (!link->receiver.paused) {
		link->receiver.next++;
		link->receiver.owes_ack = true;
	}
	return consumed;
}

void link_resume(struct link *link)
{
	list_for_each (node, &link->receiver.held) {
		struct link_packet *packet = link_packet_of(node);
		struct bytes frames = bytes_of(packet->frames, packet->len);

		if (packet->sequence != link->receiver.next)
			return;
		packet->consumed += offer(link, bytes_after(frames, packet->consumed));
		if (link->receiver.paused)
			return;
		link_discard(link, packet);
	}
}

/* For a packet that is news. One that is in order is consumed where it lies, with no copy. An
 * oversized one is taken only then, so that it can be refused but cannot fill the window. */
static bool take_frames(struct link *link, uint32_t sequence, struct bytes frames)
{
	link->receiver.owes_ack = true;
	if (sequence != link->receiver.next) {
		if (frames.len > link_capacity(link) || !hold(link, sequence, frames))
			link_count(link, LINK_DROP_UNHELD);
		return true;
	}
	frames = bytes_after(frames, offer(link, frames));
	if (frames.len)
		return hold(link, sequence, frames);
	link_resume(link);
	return true;
}

/* The sum of the group that starts at `first`. There is one, which a later group takes over. */
static struct parity *group_at(struct link *link, uint32_t first)
{
	struct parity **parity = &link->receiver.parity;

	if (!*parity)
		*parity = link_new_parity(link, first);
	else if (wire_is_before((*parity)->first, first))
		parity_start(*parity, first);
	return *parity && (*parity)->first == first ? *parity : NULL;
}

static bool is_in_a_group(const struct link *link, const struct wire_packet *packet)
{
	return packet->group && packet->group <= link->setup.parity_group &&
	       packet->body.len <= link_capacity(link);
}

static bool take_data(struct link *link, const struct wire_packet *packet)
{
	struct link_receiver *receiver = &link->receiver;
	struct parity *parity;

	if (!is_news(receiver, packet->sequence)) {
		bool is_repeat = wire_is_before(packet->sequence, receiver->next + WIRE_WINDOW);

		link_count(link, is_repeat ? LINK_DROP_REPEATED : LINK_DROP_WINDOW);
		receiver->owes_ack |= is_repeat;
		return true;
	}
	if (is_in_a_group(link, packet) &&
	    (parity = group_at(link, packet->sequence - (packet->group - 1u))))
		parity_add(parity, packet->group, packet->body);
	return take_frames(link, packet->sequence, packet->body);
}

static bool take_parity(struct link *link, const struct wire_packet *packet)
{
	struct parity *parity;
	struct bytes frames;
	uint32_t sequence;
	bool is_whole = true;

	if (!is_in_a_group(link, packet) || !(parity = group_at(link, packet->sequence)))
		return true;
	frames = parity_recover(parity, packet, &sequence);
	if (frames.len && is_news(&link->receiver, sequence)) {
		link_count(link, LINK_RECOVERED);
		is_whole = take_frames(link, sequence, frames);
	}
	link_drop_parity(link, &link->receiver.parity);
	return is_whole;
}

static void take_loose(struct link *link, const struct wire_packet *packet)
{
	if (wire_is_before(packet->sequence, link->receiver.next_loose)) {
		link_count(link, LINK_DROP_STALE);
		return;
	}
	link->receiver.next_loose = packet->sequence + 1;
	link->setup.ops->deliver_loose(link, packet->body);
}

/* A PING, in either direction, marks a lull. A sum that is still here then has lost its PARITY. */
static void note_lull(struct link *link)
{
	link_drop_parity(link, &link->receiver.parity);
}

static bool take_acknowledging(struct link *link, const struct wire_packet *packet, uint64_t now_ns)
{
	struct bytes bitmap = packet->type == WIRE_DATA ? bytes_of(NULL, 0) : packet->body;

	if (!link_take_ack(link, packet->ack, bitmap, now_ns)) {
		link_count(link, LINK_DROP_WINDOW);
		return true;
	}
	if (packet->type == WIRE_PING) {
		link->receiver.owes_ack = true;
		note_lull(link);
	}
	return packet->type != WIRE_DATA || take_data(link, packet);
}

bool link_receive(struct link *link, const struct wire_packet *packet, uint64_t now_ns)
{
	switch (packet->type) {
	case WIRE_DATA:
	case WIRE_ACK:
	case WIRE_PING:
		return take_acknowledging(link, packet, now_ns);
	case WIRE_PARITY:
		return take_parity(link, packet);
	case WIRE_LOOSE:
		take_loose(link, packet);
		return true;
	default:
		return true;
	}
}

static void acknowledge(struct link *link, enum wire_type type)
{
	uint8_t bitmap[WIRE_BITMAP_MAX] = { 0 };
	size_t len = WIRE_BITMAP_MIN;

	list_for_each (node, &link->receiver.held) {
		uint32_t offset = link_packet_of(node)->sequence - link->receiver.next;

		bitmap[offset / 8] |= link_bitmap_bit(offset);
		len = MAX(len, offset / 8 + 1);
	}
	link->receiver.owes_ack = false;
	link_transmit(link, (struct wire_packet){ .type = type, .body = bytes_of(bitmap, len) });
}

void link_flush(struct link *link)
{
	link_close_group(link);
	if (link->receiver.owes_ack)
		acknowledge(link, WIRE_ACK);
}

void link_ping(struct link *link)
{
	note_lull(link);
	acknowledge(link, WIRE_PING);
}
