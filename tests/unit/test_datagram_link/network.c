#include "tests/unit/test_datagram_link/network.h"

#include "proto/datagram/wire_frames.h"
#include "tests/unit/support/unit.h"

#define START_NS NS_PER_S
#define PATIENCE_NS (3600 * NS_PER_S)

#define check(network, condition) \
	do { \
		if (!(condition)) \
			fail_msg("seed %u: %s", (network)->conditions.seed, #condition); \
	} while (0)

struct transit {
	struct list node;
	struct end *to;
	uint64_t due_ns;
	size_t len;
	uint8_t datagram[WIRE_DATAGRAM_DEFAULT];
};

static struct end *end_of(struct link *link)
{
	return container_of(link, struct end, link);
}

static struct transit *transit_of(struct list *node)
{
	return container_of(node, struct transit, node);
}

static void dispatch(struct network *network, const struct transit *original, uint64_t leaves_ns)
{
	const struct conditions *conditions = &network->conditions;
	struct transit *transit = malloc(sizeof(*transit));
	struct list *before = network->in_transit.prev;

	*transit = *original;
	transit->due_ns = leaves_ns + conditions->delay_ns +
			  dice_roll(&network->dice, conditions->jitter_ns + 1);
	while (before != &network->in_transit && transit_of(before)->due_ns > transit->due_ns)
		before = before->prev;
	list_append(before->next, &transit->node);
}

static bool is_lost(struct end *from, const struct wire_packet *packet)
{
	struct network *network = from->network;
	const struct conditions *conditions = &network->conditions;
	unsigned earlier = from->packets[packet->type]++;

	return (conditions->loses && conditions->loses(packet, earlier)) ||
	       dice_chance(&network->dice, conditions->loss_percent) ||
	       from->bottleneck_ns >
		       network->now_ns + conditions->queue_packets * conditions->packet_ns;
}

static void send_packet(struct link *link, struct bytes head, struct bytes body)
{
	struct end *from = end_of(link);
	struct network *network = from->network;
	struct transit transit = { .to = link->setup.is_server ? &network->client
							       : &network->server,
				   .len = head.len + body.len };
	struct wire_packet packet;

	check(network, transit.len <= sizeof(transit.datagram));
	bytes_copy(bytes_copy(transit.datagram, head), body);
	check(network, wire_parse(bytes_of(transit.datagram, transit.len), &packet) == WIRE_OK);
	if (is_lost(from, &packet))
		return;
	from->bottleneck_ns =
		MAX(from->bottleneck_ns, network->now_ns) + network->conditions.packet_ns;
	dispatch(network, &transit, from->bottleneck_ns);
	if (dice_chance(&network->dice, network->conditions.repeat_percent))
		dispatch(network, &transit, from->bottleneck_ns);
}

/* The frame of a message, which its number decides. It is valid until the next call. */
static struct bytes message_frame(const struct end *end, uint32_t number)
{
	static uint8_t frame[WIRE_DATAGRAM_DEFAULT];
	size_t size = end->network->conditions.message_bytes;
	struct writer out = writer_over(frame, sizeof(frame));
	size_t body = wire_begin_frame(&out, WIRE_MESSAGE);

	if (!size)
		size = 4 + number * 7919 % (wire_message_max(WIRE_DATAGRAM_DEFAULT) - 3);
	writer_be32(&out, number);
	memset(frame + out.len, (uint8_t)number, size - 4);
	out.len = body + size;
	wire_end_frame(&out, body);
	return writer_bytes(&out);
}

static size_t deliver(struct link *link, struct bytes frames)
{
	struct end *end = end_of(link);
	struct network *network = end->network;
	size_t consumed = 0;

	while (consumed < frames.len) {
		struct bytes expected = message_frame(end, end->received);

		if (dice_chance(&network->dice, network->conditions.pause_percent))
			end->paused_until_ns =
				network->now_ns + dice_roll(&network->dice, NS_PER_S);
		if (end->paused_until_ns > network->now_ns)
			break;
		check(network, expected.len <= frames.len - consumed);
		check(network, memcmp(frames.data + consumed, expected.data, expected.len) == 0);
		consumed += expected.len;
		end->received++;
		end->last_received_ns = network->now_ns;
	}
	return consumed;
}

static void deliver_loose(struct link *link, struct bytes frames UNUSED)
{
	end_of(link)->received_loose++;
}

static void *allocate(struct link *link, size_t size)
{
	struct end *end = end_of(link);

	if (end->is_out_of_memory)
		return NULL;
	end->allocations++;
	check(end->network, end->allocations <= 2 * (WIRE_WINDOW + 1));
	return malloc(size);
}

static void release(struct link *link, void *memory)
{
	end_of(link)->allocations--;
	free(memory);
}

static void count(struct link *link, enum link_event event)
{
	end_of(link)->events[event]++;
}

static void start_end(struct network *network, struct end *end)
{
	static const struct link_ops ops = { send_packet, deliver, deliver_loose,
					     allocate,	  release, count };
	struct link_sender *sender = &end->link.sender;
	uint32_t first = network->conditions.first_sequence;

	end->network = network;
	link_init(&end->link,
		  &(struct link_setup){ .ops = &ops,
					.is_server = end == &network->server,
					.parity_group = network->conditions.parity_group,
					.datagram_bytes = WIRE_DATAGRAM_DEFAULT });
	sender->next = sender->acked = sender->next_loose = first;
	sender->transmissions = sender->arrived = first;
	end->link.receiver.next = end->link.receiver.next_loose = first;
}

void network_start(struct network *network, struct conditions conditions)
{
	*network = (struct network){ .conditions = conditions,
				     .dice = dice_seeded(conditions.seed),
				     .now_ns = START_NS };
	list_init(&network->in_transit);
	start_end(network, &network->client);
	start_end(network, &network->server);
}

static void send_messages(struct end *end)
{
	uint8_t frames[WIRE_DATAGRAM_DEFAULT];
	struct writer out = writer_over(frames, link_capacity(&end->link));

	for (; end->sent < end->to_send; end->sent++) {
		struct bytes frame = message_frame(end, end->sent);

		if (out.len + frame.len > out.capacity)
			break;
		writer_put(&out, frame);
	}
	check(end->network, link_send(&end->link, writer_bytes(&out), end->network->now_ns));
}

/* Returns when the next is due. Its timer ticks as a worker's does. */
static uint64_t take_turn(struct end *end)
{
	struct link *link = &end->link;
	uint64_t now_ns = end->network->now_ns, due_ns;

	if (link->receiver.paused && end->paused_until_ns <= now_ns)
		link_resume(link);
	link_repair(link, now_ns);
	while (end->sent < end->to_send && link_can_send(link, now_ns))
		send_messages(end);
	link_flush(link);
	due_ns = link_deadline_ns(link, end->sent < end->to_send);
	if (link->receiver.paused)
		due_ns = MIN(due_ns, end->paused_until_ns);
	check(end->network, due_ns > now_ns);
	return due_ns == NEVER ? NEVER : roundup(due_ns, NS_PER_MS);
}

static uint64_t next_arrival_ns(struct network *network)
{
	return list_is_empty(&network->in_transit) ? NEVER
						   : transit_of(network->in_transit.next)->due_ns;
}

static void receive_due(struct network *network)
{
	list_for_each (node, &network->in_transit) {
		struct transit *transit = transit_of(node);
		struct wire_packet packet;

		if (transit->due_ns > network->now_ns)
			return;
		wire_parse(bytes_of(transit->datagram, transit->len), &packet);
		check(network, link_receive(&transit->to->link, &packet, network->now_ns));
		list_remove(node);
		free(transit);
	}
}

void network_run_until(struct network *network, uint64_t end_ns)
{
	for (;;) {
		uint64_t client_ns = take_turn(&network->client);
		uint64_t server_ns = take_turn(&network->server);
		uint64_t next_ns = MIN(MIN(client_ns, server_ns), next_arrival_ns(network));

		if (next_ns > end_ns)
			return;
		network->now_ns = next_ns;
		receive_due(network);
	}
}

uint64_t network_finish(struct network *network)
{
	struct end *client = &network->client, *server = &network->server;

	network_run_until(network, PATIENCE_NS);
	check(network, client->received == server->to_send && server->received == client->to_send);
	check(network, link_is_settled(&client->link) && link_is_settled(&server->link));
	/* A group whose PARITY was lost is kept until a keep-alive. */
	link_ping(&client->link);
	link_ping(&server->link);
	network_run_until(network, PATIENCE_NS);
	check(network, client->allocations == 0 && server->allocations == 0);
	return MAX(client->last_received_ns, server->last_received_ns) - START_NS;
}
