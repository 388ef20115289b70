#include "core/datagram.h"

#include "core/shard.h"

/* How much may await one worker. As large as a socket's buffer: this queue stands in for one. */
#define HANDED_OVER_BYTES_MAX (8 * MIB)

struct handover {
	struct letter letter;
	struct flow flow;
	size_t len;
	uint8_t payload[];
};

/* A reply to anything else would reach many hosts, or none. */
static bool is_answerable(const struct flow *flow)
{
	return flow->remote.port != 0 && ip_is_unicast(&flow->remote.ip) &&
	       ip_is_unicast(&flow->local);
}

static void dispatch(struct shard *shard, const struct datagram *datagram)
{
	if (datagram->flow.listener->is_secure)
		shard->datagram_layer->receive(shard->datagram_layer, datagram);
	else
		datagram->flow.listener->service->receive(shard, datagram);
}

void datagram_received(struct shard *shard, const struct datagram *datagram)
{
	shard_count(shard, datagrams_in, 1);
	if (is_answerable(&datagram->flow))
		dispatch(shard, datagram);
	else
		shard_count(shard, drop_bad_address, 1);
}

void datagram_send(struct shard *shard, const struct flow *flow, struct bytes head,
		   struct bytes body)
{
	if (flow->association) {
		shard->datagram_layer->send(shard->datagram_layer, flow, head, body);
		return;
	}
	shard_count(shard, datagrams_out, 1);
	shard->outlet->send(shard->outlet, flow, head, body);
}

void datagram_send_bare(struct shard *shard, const struct flow *flow, struct bytes payload)
{
	shard_count(shard, datagrams_out, 1);
	shard->outlet->send(shard->outlet, flow, bytes_of(NULL, 0), payload);
}

void datagram_hand_over(struct shard *shard, unsigned worker, const struct datagram *datagram)
{
	_Atomic uint64_t *waiting = &shard->hub->shards[worker]->handed_over_bytes;
	struct handover *copy = heap_alloc(&shard->heap, sizeof(*copy) + datagram->payload.len);

	if (!copy || !hub_reserve(waiting, heap_size_of(copy), HANDED_OVER_BYTES_MAX)) {
		heap_free(&shard->heap, copy);
		shard_count(shard, drop_handover_full, 1);
		return;
	}
	*copy = (struct handover){
		.letter.kind = LETTER_DATAGRAM,
		.flow = datagram->flow,
		.len = datagram->payload.len,
	};
	bytes_copy(copy->payload, datagram->payload);
	shard->listener_uses[copy->flow.listener->index]++;
	shard_post(shard, worker, &copy->letter);
	shard_count(shard, datagrams_handed_over, 1);
}

void datagram_take_over(struct shard *shard, struct letter *letter)
{
	struct handover *copy = container_of(letter, struct handover, letter);
	struct datagram datagram = { copy->flow, bytes_of(copy->payload, copy->len) };
	unsigned listener = copy->flow.listener->index;

	if (shard->open_listeners & listener_bit(listener))
		dispatch(shard, &datagram);
	else
		shard_count(shard, drop_listener_removed, 1);
	shard->listener_uses[listener]--;
	shard->handed_over_bytes -= heap_size_of(copy);
	heap_free(&shard->heap, copy);
}
