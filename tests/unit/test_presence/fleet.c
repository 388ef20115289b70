#include "tests/unit/test_presence/fleet.h"

#include <stdio.h>

#include "tests/unit/support/unit.h"

#define STEP_NS (50 * NS_PER_MS)

struct packet {
	struct letter letter;
	size_t len;
	uint8_t data[];
};

static void carry(struct node *to, struct bytes message)
{
	struct packet *packet;

	if (to->is_cut_off || dice_chance(&to->fleet->dice, to->fleet->loss_percent))
		return;
	packet = malloc(sizeof(*packet) + message.len);
	assert_non_null(packet);
	packet->len = message.len;
	bytes_copy(packet->data, message);
	letter_queue_push(&to->arriving, &packet->letter);
	to->received_bytes += message.len;
}

static void send_message(struct presence_outlet *outlet, uint64_t id, struct bytes message)
{
	struct node *from = container_of(outlet, struct node, outlet);

	assert_in_range(message.len, 1, MIB);
	for (struct node *to = from->fleet->nodes; to < from->fleet->nodes + FLEET_NODES; to++)
		if (!from->is_cut_off && !to->has_stopped &&
		    (id == EVERY_NODE || id == to->uplink.node))
			carry(to, message);
}

static void post_letter(struct presence_outlet *outlet, unsigned worker, struct letter *letter)
{
	struct node *node = container_of(outlet, struct node, outlet);

	inbox_post(&node->rig.hub->shards[worker]->inbox, letter);
}

static void follow(struct node *node)
{
	struct letter_queue errands = { 0 };
	struct errand *errand;

	inbox_move_to(&node->uplink.desks[DESK_FOLLOWER], &errands);
	while ((errand = errand_of(letter_queue_pop(&errands)))) {
		if (errand->kind == ERRAND_UNFOLLOW) {
			heap_free(&node->heap, errand);
			continue;
		}
		errand->letter.kind = LETTER_FOLLOWED;
		errand->position.epoch = 1;
		post_letter(&node->outlet, RELAY_WORKER, &errand->letter);
	}
}

static void run_node(struct node *node)
{
	struct letter *letter;

	rig_settle(&node->rig);
	follow(node);
	while (!node->is_slow && (letter = letter_queue_pop(&node->arriving))) {
		struct packet *packet = container_of(letter, struct packet, letter);

		presence_receive(&node->state, bytes_of(packet->data, packet->len),
				 node->rig.now_ns);
		free(packet);
	}
	presence_advance(&node->state, node->rig.now_ns);
	heap_collect(&node->heap);
}

static bool has_work(struct node *node)
{
	bool has_some = node->arriving.first && !node->is_slow;

	for (unsigned i = 0; i < FLEET_WORKERS; i++)
		has_some |= !inbox_is_empty(&node->rig.hub->shards[i]->inbox);
	return has_some && !node->has_stopped;
}

void fleet_settle(struct fleet *fleet)
{
	for (bool is_busy = true; is_busy;) {
		for (unsigned i = 0; i < FLEET_NODES; i++)
			if (!fleet->nodes[i].has_stopped)
				run_node(&fleet->nodes[i]);
		is_busy = false;
		for (unsigned i = 0; i < FLEET_NODES; i++)
			is_busy |= has_work(&fleet->nodes[i]);
	}
}

void fleet_advance(struct fleet *fleet, uint64_t ns)
{
	for (uint64_t passed_ns = 0; passed_ns < ns; passed_ns += STEP_NS) {
		for (unsigned i = 0; i < FLEET_NODES; i++)
			fleet->nodes[i].rig.now_ns += STEP_NS;
		fleet_settle(fleet);
	}
}

static void start_node(struct fleet *fleet, struct node *node, uint64_t id)
{
	static const struct bytes glob = { (const uint8_t *)"[^l]*", 5 };

	node->fleet = fleet;
	node->uplink.globs = &glob;
	node->uplink.glob_count = 1;
	node->uplink.node = id;
	node->outlet = (struct presence_outlet){ send_message, post_letter };
	heap_init(&node->heap);
	rig_init(&node->rig);
	node->rig.uplink = &node->uplink;
	node->rig.secrets.hash_key[0] += (uint8_t)id;
	rig_start(&node->rig, FLEET_WORKERS);
	presence_init(&node->state, node->rig.hub, &node->heap, &node->outlet, FLEET_WAIT_NS);
}

struct fleet *fleet_new(uint32_t seed)
{
	struct fleet *fleet = aligned_alloc(_Alignof(struct fleet), sizeof(*fleet));

	assert_non_null(fleet);
	memset(fleet, 0, sizeof(*fleet));
	fleet->dice = dice_seeded(seed);
	for (unsigned i = 0; i < FLEET_NODES; i++)
		start_node(fleet, &fleet->nodes[i], i + 1);
	fleet_advance(fleet, 2 * BEAT_NS);
	return fleet;
}

void node_stop(struct node *node)
{
	presence_stop(&node->state);
	node->has_stopped = true;
}

void fleet_free(struct fleet *fleet)
{
	for (struct node *node = fleet->nodes; node < fleet->nodes + FLEET_NODES; node++) {
		struct letter *letter;

		node_stop(node);
		while ((letter = letter_queue_pop(&node->arriving)))
			free(container_of(letter, struct packet, letter));
		rig_stop(&node->rig);
		assert_int_equal(node->uplink.news_bytes, 0);
		heap_destroy(&node->heap);
	}
	free(fleet);
}

const char *node_say(struct node *node, struct rig_stream *client, const char *format, ...)
{
	char line[1024];
	va_list arguments;
	int len;

	va_start(arguments, format);
	len = vsnprintf(line, sizeof(line) - 1, format, arguments);
	va_end(arguments);
	line[len] = '\n';
	rig_shard(&node->rig, client->shard->index);
	stream_received(&client->stream, bytes_of(line, (size_t)len + 1));
	fleet_settle(node->fleet);
	return rig_take(client);
}

static struct rig_stream *connect_to(struct node *node, enum rig_listener listener)
{
	return rig_connect(&node->rig, dice_roll(&node->fleet->dice, FLEET_WORKERS), listener,
			   true);
}

struct rig_stream *node_chatter(struct node *node, const char *name, const char *room)
{
	struct rig_stream *client = connect_to(node, RIG_CHAT_TCP);

	node_say(node, client, "/nick %s\n/join %s", name, room);
	return client;
}

struct rig_stream *node_redis(struct node *node)
{
	return connect_to(node, RIG_RESP_TCP);
}
