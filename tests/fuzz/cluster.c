/* What comes from NATS: records, last values, JetStream's answers and presence. */
#include "cluster/ack.h"
#include "cluster/value.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/test_presence/fleet.h"

#define OUR_NODE 1

/* Gives the number of messages, which must fill the body exactly. */
static uint32_t read_messages(const struct batch *batch)
{
	struct excerpt excerpt = batch_after(batch, batch->first.sequence - 1);
	size_t len = 0;

	while (excerpt.count)
		len += BATCH_LENGTH_BYTES + excerpt_take(&excerpt).len;
	assert_int_equal(len, batch->body_len);
	return batch->count;
}

static void open_record(struct bytes input, struct heap *heap)
{
	const struct record_context context = { .last = record_position(1, 2), .node = OUR_NODE };
	struct list batches;
	enum space space;
	uint64_t next = 0;

	list_init(&batches);
	if (record_open(input, &context, heap, &space, &batches)) {
		assert_true(list_is_empty(&batches));
		return;
	}
	list_for_each (node, &batches) {
		const struct batch *batch = container_of(node, struct batch, in_room);

		assert_true(!next || batch->first.sequence == next);
		next = batch->first.sequence + read_messages(batch);
	}
	assert_int_equal(next, context.last.sequence + 1);
	batch_release_all(&batches, heap);
}

static void open_value(struct bytes input, struct heap *heap)
{
	struct value value;
	struct batch *batch;

	if (!value_split(input, &value) ||
	    value_read_batch(&value, bytes_of_text("r"), OUR_NODE, heap, &batch))
		return;
	assert_int_equal(batch->count, 1);
	batch_release(batch, heap);
}

void fuzz_record(struct bytes input)
{
	struct ack ack = ack_parse(input);
	struct heap heap;

	assert_non_null(memchr(ack.reason, '\0', sizeof(ack.reason)));
	heap_init(&heap);
	open_record(input, &heap);
	open_value(input, &heap);
	assert_int_equal(heap.used_bytes, 0);
	heap_destroy(&heap);
}

/* A step is a message for one of three real nodes, a wait, or a question that makes it poll. */
static void play(struct node *node, const struct step *step)
{
	static const char *const questions[] = { "PUBSUB NUMSUB r", "PUBSUB CHANNELS" };
	EXACT struct bytes message = exact_copy(step->bytes);
	unsigned action = step->action % 5;

	if (action == 0)
		presence_receive(&node->state, message, node->rig.now_ns);
	else if (action == 1)
		fleet_advance(node->fleet, BEAT_NS);
	else if (action == 2)
		node_say(node, node_chatter(node, "bob", "r"), "/who");
	else
		node_say(node, node_redis(node), "%s", questions[action - 3]);
	fleet_settle(node->fleet);
}

void fuzz_presence(struct bytes input)
{
	struct fleet *fleet = fleet_new(1);
	struct cursor script = cursor_over(input);
	struct step step;

	node_chatter(&fleet->nodes[0], "ann", "r");
	for (unsigned i = 0; i < 32 && step_take(&script, &step); i++)
		play(&fleet->nodes[0], &step);
	fleet_free(fleet);
}
