#include "proto/datagram/link_parts.h"

#define REORDERING_PACKETS 3 /* this many may overtake one that is not lost */
#define PROBES_TO_SILENCE 3

/* One acknowledgement, while it is being applied. */
struct tally {
	uint32_t ack;
	struct bytes bitmap;
	uint64_t now_ns;
	unsigned in_flight; /* before it came */
	unsigned count; /* of the packets that it is news about */
	uint64_t rtt_ns; /* of the last of them to be sent, or NEVER if that cannot be told */
};

static bool covers(const struct tally *tally, uint32_t sequence)
{
	uint32_t offset = sequence - tally->ack;

	if (wire_is_before(sequence, tally->ack))
		return true;
	return offset / 8 < tally->bitmap.len &&
	       tally->bitmap.data[offset / 8] & link_bitmap_bit(offset);
}

/* A repair has the same sequence as the original, so its acknowledgement gives no round trip. One
 * that comes too soon is taken for the earlier copy's. It must count for that much: if the path has
 * got shorter, every one comes too soon, and each loss would wait for a probe of its own. */
static void note_arrival(struct link *link, const struct link_packet *packet, struct tally *tally)
{
	uint64_t age_ns = tally->now_ns - packet->sent_ns;
	bool is_too_soon = packet->was_resent && age_ns < link->congestion.rtt_min_ns;
	uint32_t arrived = is_too_soon ? packet->earlier_transmission : packet->transmission;

	if (wire_is_before(link->sender.arrived, arrived))
		link->sender.arrived = arrived;
	tally->rtt_ns = packet->was_resent ? NEVER : age_ns;
}

static void release_covered(struct link *link, struct list *packets, struct tally *tally)
{
	list_for_each (node, packets) {
		struct link_packet *packet = link_packet_of(node);

		if (!covers(tally, packet->sequence))
			continue;
		note_arrival(link, packet, tally);
		congestion_on_acked(&link->congestion, packet->sent_ns, tally->in_flight);
		link_discard(link, packet);
		tally->count++;
	}
}

/* If the round trip has outgrown the wait for a probe, every packet is sent twice and none can be
 * measured. So the wait stays doubled until one is, as in Karn's algorithm. */
static void note_progress(struct link *link, const struct tally *tally)
{
	struct link_sender *sender = &link->sender;

	if (tally->rtt_ns != NEVER) {
		congestion_measure(&link->congestion, tally->rtt_ns);
		sender->earlier_probes = 0;
	} else if (tally->count) {
		sender->earlier_probes = MIN(sender->earlier_probes + sender->probes, UINT8_MAX);
	}
	sender->probes = 0;
	sender->quiet_since_ns = tally->now_ns;
}

bool link_take_ack(struct link *link, uint32_t ack, struct bytes bitmap, uint64_t now_ns)
{
	struct link_sender *sender = &link->sender;
	struct tally tally = { ack, bitmap, now_ns, sender->in_flight, .rtt_ns = NEVER };
	unsigned count_lost;

	if (wire_is_before(ack, sender->acked) || (ack == sender->acked && !bitmap.len))
		return true;
	if (ack - sender->acked > sender->next - sender->acked)
		return false;
	release_covered(link, &sender->lost, &tally);
	count_lost = tally.count;
	release_covered(link, &sender->flight, &tally);
	sender->in_flight -= tally.count - count_lost;
	if (tally.count || ack != sender->acked)
		note_progress(link, &tally);
	sender->acked = ack;
	return true;
}

static void send_data(struct link *link, struct link_packet *packet, unsigned place,
		      uint64_t now_ns)
{
	struct link_sender *sender = &link->sender;

	packet->sent_ns = sender->quiet_since_ns = now_ns;
	packet->earlier_transmission = packet->transmission;
	packet->transmission = ++sender->transmissions;
	list_move_to_end(&sender->flight, &packet->node);
	congestion_on_sent(&link->congestion, now_ns);
	link_transmit(link, (struct wire_packet){ .type = WIRE_DATA,
						  .group = (uint8_t)place,
						  .sequence = packet->sequence,
						  .body = bytes_of(packet->frames, packet->len) });
	/* It carried the cumulative ack, and with nothing held there is no more to say. */
	if (list_is_empty(&link->receiver.held))
		link->receiver.owes_ack = false;
}

static void resend(struct link *link, struct link_packet *packet, uint64_t now_ns)
{
	packet->was_resent = true;
	send_data(link, packet, 0, now_ns);
}

/* When the oldest packet in flight counts as lost. Only one that was overtaken ever does, and it
 * may be overtaken by the rest of its group while parity can still bring it back. */
static uint64_t loss_due_ns(const struct link *link)
{
	const struct link_sender *sender = &link->sender;
	const struct link_packet *oldest = list_first(&sender->flight, struct link_packet, node);
	uint32_t tolerance = REORDERING_PACKETS + link->setup.parity_group;

	if (!oldest || !wire_is_before(oldest->transmission, sender->arrived))
		return NEVER;
	if (sender->arrived - oldest->transmission >= tolerance)
		return oldest->sent_ns;
	return oldest->sent_ns + congestion_loss_delay_ns(&link->congestion);
}

static void find_losses(struct link *link, uint64_t now_ns)
{
	struct link_sender *sender = &link->sender;

	while (loss_due_ns(link) <= now_ns) {
		struct link_packet *packet = link_packet_of(sender->flight.next);

		congestion_on_lost(&link->congestion, packet->sent_ns, now_ns);
		list_move_to_end(&sender->lost, &packet->node);
		sender->in_flight--;
	}
}

static uint64_t probe_due_ns(const struct link *link)
{
	const struct link_sender *sender = &link->sender;

	if (link_is_settled(link) || !list_is_empty(&sender->lost))
		return NEVER;
	return sender->quiet_since_ns +
	       congestion_probe_delay_ns(&link->congestion,
					 sender->earlier_probes + sender->probes);
}

static struct link_packet *lowest_in_flight(struct link_sender *sender)
{
	struct link_packet *lowest = link_packet_of(sender->flight.next);

	list_for_each (node, &sender->flight) {
		if (wire_is_before(link_packet_of(node)->sequence, lowest->sequence))
			lowest = link_packet_of(node);
	}
	return lowest;
}

static void probe(struct link *link, uint64_t now_ns)
{
	struct link_sender *sender = &link->sender;

	link_count(link, LINK_PROBED);
	sender->quiet_since_ns = now_ns;
	sender->probes += sender->probes < UINT8_MAX;
	if (list_is_empty(&sender->flight)) {
		/* The peer is paused, and the ACK that ends the pause could be lost. */
		link_ping(link);
	} else if (sender->probes <= PROBES_TO_SILENCE) {
		/* Whichever copy of the newest is acknowledged, all that is missing then is lost.
		 */
		resend(link, link_packet_of(sender->flight.prev), now_ns);
	} else {
		/* The peer may be unable to keep a packet that is ahead of its turn. */
		congestion_on_silence(&link->congestion);
		resend(link, lowest_in_flight(sender), now_ns);
	}
}

/* A repair takes the place of a packet that has left the network, so only the pace holds it. */
void link_repair(struct link *link, uint64_t now_ns)
{
	struct link_sender *sender = &link->sender;

	find_losses(link, now_ns);
	while (!list_is_empty(&sender->lost) && link->congestion.pace_ns <= now_ns) {
		link_count(link, LINK_REPAIRED);
		sender->in_flight++;
		resend(link, link_packet_of(sender->lost.next), now_ns);
	}
	if (probe_due_ns(link) <= now_ns)
		probe(link, now_ns);
}

static bool windows_are_open(const struct link *link)
{
	const struct link_sender *sender = &link->sender;

	return sender->in_flight < link->congestion.window &&
	       sender->next - sender->acked < WIRE_WINDOW && list_is_empty(&sender->lost);
}

bool link_can_send(const struct link *link, uint64_t now_ns)
{
	return windows_are_open(link) && link->congestion.pace_ns <= now_ns;
}

/* Returns the packet's place in its group, or 0 if it goes unprotected. */
static unsigned join_group(struct link *link, uint32_t sequence, struct bytes frames)
{
	struct link_sender *sender = &link->sender;

	if (!sender->parity && link->setup.parity_group)
		sender->parity = link_new_parity(link, sequence);
	if (!sender->parity)
		return 0;
	parity_add(sender->parity, parity_count(sender->parity) + 1, frames);
	return parity_count(sender->parity);
}

void link_close_group(struct link *link)
{
	const struct parity *parity = link->sender.parity;

	if (!parity)
		return;
	link_count(link, LINK_PARITY_SENT);
	link_transmit(link, (struct wire_packet){ .type = WIRE_PARITY,
						  .group = (uint8_t)parity_count(parity),
						  .sequence = parity->first,
						  .lengths = parity->lengths,
						  .body = bytes_of(parity->sum, parity->len) });
	link_drop_parity(link, &link->sender.parity);
}

bool link_send(struct link *link, struct bytes frames, uint64_t now_ns)
{
	struct link_packet *packet = link_keep(link, link->sender.next, frames);
	unsigned place;

	if (!packet)
		return false;
	packet->transmission = link->sender.transmissions; /* in place of an earlier copy's */
	link->sender.next++;
	link->sender.in_flight++;
	place = join_group(link, packet->sequence, frames);
	send_data(link, packet, place, now_ns);
	if (place == link->setup.parity_group)
		link_close_group(link);
	return true;
}

bool link_can_send_loose(const struct link *link, uint64_t now_ns)
{
	return link->congestion.pace_ns <= now_ns;
}

void link_send_loose(struct link *link, struct bytes frames, uint64_t now_ns)
{
	congestion_on_sent(&link->congestion, now_ns);
	link_transmit(link, (struct wire_packet){ .type = WIRE_LOOSE,
						  .sequence = link->sender.next_loose++,
						  .body = frames });
}

void link_change_path(struct link *link)
{
	struct link_sender *sender = &link->sender;

	list_for_each (node, &sender->flight)
		list_move_to_end(&sender->lost, node);
	/* A late acknowledgement of these would time the move, and not the new path. */
	list_for_each (node, &sender->lost)
		link_packet_of(node)->was_resent = true;
	sender->in_flight = 0;
	sender->probes = sender->earlier_probes = 0;
	congestion_init(&link->congestion);
}

uint64_t link_deadline_ns(const struct link *link, bool has_more)
{
	uint64_t loss_ns = loss_due_ns(link), probe_ns = probe_due_ns(link);
	uint64_t due_ns = MIN(loss_ns, probe_ns);

	if (!list_is_empty(&link->sender.lost) || (has_more && windows_are_open(link)))
		return MIN(due_ns, link->congestion.pace_ns);
	return due_ns;
}
