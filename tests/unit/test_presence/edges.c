/* Presence's limits in docs/limits.md, each met exactly and then passed by the least amount.
 * Millions of members would take gigabytes, so a count is put near its limit instead. */
#include "cluster/presence_parts.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/test_presence/fleet.h"

/* Kinds of message, from docs/cluster-format.md. */
#define HELLO 1
#define FIRST_ITEMS 3
#define FIRST_STRANGER 100

static struct fleet *fleet;
static struct node *one, *two;

static int set_up(void **state UNUSED)
{
	fleet = fleet_new(1);
	one = &fleet->nodes[0];
	two = &fleet->nodes[1];
	return 0;
}

static int tear_down(void **state UNUSED)
{
	fleet_free(fleet);
	return 0;
}

/* The first node hears from one that is not of the fleet. */
static void hear(uint64_t node, uint8_t kind, const struct item *item)
{
	static uint8_t buffer[MIB];
	struct writer out = writer_over(buffer, sizeof(buffer));

	writer_u8(&out, PRESENCE_VERSION);
	writer_u8(&out, kind);
	writer_be64(&out, node);
	writer_be64(&out, 1);
	if (item) {
		writer_u8(&out, (uint8_t)item->kind);
		writer_be64(&out, item->id);
		roll_put(&out, item->entry);
	}
	presence_receive(&one->state, writer_bytes(&out), one->rig.now_ns);
}

static void nodes(void **state UNUSED)
{
	for (unsigned count = FLEET_NODES + 1; count <= 258; count++) {
		hear(FIRST_STRANGER + count, HELLO, NULL);
		assert_int_equal(presence_live_nodes(&one->state), MIN(count, 257));
		assert_int_equal(one->state.dropped, count > 257);
	}
	fleet_advance(fleet, SILENCE_NS);
	hear(FIRST_STRANGER, HELLO, NULL);
	assert_int_equal(presence_live_nodes(&one->state), FLEET_NODES + 1);
}

static void assert_told_of_cy_only_now(struct rig_stream *ann)
{
	assert_string_equal(rig_take(ann), "");
	fleet_advance(fleet, 2 * BEAT_NS);
	assert_string_equal(rig_take(ann), "* [a] cy joined\n");
}

static void members_of_other_nodes(void **state UNUSED)
{
	struct rig_stream *ann = node_chatter(one, "ann", "a");

	one->state.members.count += 4000000 - 1;
	node_chatter(two, "bob", "a");
	assert_string_equal(rig_take(ann), "* [a] bob joined\n");
	assert_int_equal(one->state.dropped, 0);
	node_chatter(two, "cy", "a");
	assert_true(one->state.dropped > 0);
	assert_contains(node_say(one, node_redis(one), "PUBSUB NUMSUB a"), ":3\r\n");
	one->state.members.count -= 4000000 - 1;
	assert_told_of_cy_only_now(ann);
}

static void notices_that_wait_for_the_workers(void **state UNUSED)
{
	struct rig_stream *ann = node_chatter(one, "ann", "a");

	one->uplink.news_bytes = 256 * MIB - 1;
	node_chatter(two, "bob", "a");
	assert_string_equal(rig_take(ann), "* [a] bob joined\n");
	one->uplink.news_bytes++;
	node_chatter(two, "cy", "a");
	assert_true(one->state.dropped > 0);
	one->uplink.news_bytes -= 256 * MIB;
	assert_told_of_cy_only_now(ann);
}

static void changes_that_wait_to_be_reported(void **state UNUSED)
{
	struct rig_stream *ann = node_chatter(one, "ann", "a");

	two->uplink.reports_out = 262144 - 1;
	node_chatter(two, "bob", "a");
	assert_string_equal(rig_take(ann), "* [a] bob joined\n");
	assert_int_equal(two->state.dropped, 0);
	two->uplink.reports_out++;
	node_chatter(two, "cy", "a");
	assert_int_equal(two->state.dropped, 1);
	assert_told_of_cy_only_now(ann);
}

static void rooms_that_other_nodes_watch(void **state UNUSED)
{
	struct rig_stream *ann;

	node_say(two, node_redis(two), "CLIENT SETNAME cy\nSUBSCRIBE a");
	two->state.watchers.count += 4000000 - 1;
	node_chatter(one, "bob", "b");
	assert_int_equal(two->state.dropped, 0);
	ann = node_chatter(one, "ann", "a");
	assert_true(two->state.dropped > 0);
	two->state.watchers.count -= 4000000 - 1;
	assert_told_of_cy_only_now(ann);
}

/* The length of the next name in a list that is to take `left` more bytes, 13 beside each name. */
static size_t next_name_len(size_t left)
{
	return left > 13 + ROOM_NAME_MAX ? 128 - 13 : left - 13;
}

static void rooms_in_one_nodes_list(void **state UNUSED)
{
	struct rig_stream *member = node_redis(two), *asker = node_redis(one);

	for (unsigned i = 0; i < 512 * KIB / 256; i++)
		node_say(two, member, "SUBSCRIBE %0*u", 256 - 13, i);
	assert_contains(node_say(one, asker, "PUBSUB CHANNELS"), "*2048\r\n");
	node_say(two, member, "UNSUBSCRIBE %0*d\nSUBSCRIBE %0*d", 256 - 13, 0, 257 - 13, 0);
	assert_contains(node_say(one, asker, "PUBSUB CHANNELS"), "-ERR too many shared rooms");
}

/* Nine strangers answer, with `total` bytes between them. All name the same few rooms. */
static const char *list_rooms_from_strangers(size_t total)
{
	static uint8_t roll[ANSWER_BYTES], name[ROOM_NAME_MAX];
	struct rig_stream *asker = node_redis(one);

	memset(name, 'r', sizeof(name));
	for (unsigned i = 0; i < 9; i++)
		hear(FIRST_STRANGER + i, HELLO, NULL);
	assert_string_equal(node_say(one, asker, "PUBSUB CHANNELS"), "");
	for (unsigned i = 0; i < 9; i++) {
		size_t share = total / 9 + (i ? 0 : total % 9);
		struct writer out = writer_over(roll, share);

		while (out.len < share)
			roll_put(&out,
				 (struct roll_entry){
					 1, 0, bytes_of(name, next_name_len(share - out.len)) });
		hear(FIRST_STRANGER + i, FIRST_ITEMS,
		     &(struct item){
			     ITEM_ANSWER, one->state.last_id, { .text = writer_bytes(&out) } });
	}
	fleet_advance(fleet, SILENCE_NS);
	return rig_take(asker);
}

static void rooms_in_all_nodes_lists(void **state UNUSED)
{
	assert_contains(list_rooms_from_strangers(4 * MIB - KIB), "rrr\r\n");
	assert_contains(list_rooms_from_strangers(4 * MIB - KIB + 1), "-ERR too many shared rooms");
}

#define edge_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int run_edge_cases(void)
{
	const struct CMUnitTest edges[] = {
		edge_test(nodes),
		edge_test(members_of_other_nodes),
		edge_test(notices_that_wait_for_the_workers),
		edge_test(changes_that_wait_to_be_reported),
		edge_test(rooms_that_other_nodes_watch),
		edge_test(rooms_in_one_nodes_list),
		edge_test(rooms_in_all_nodes_lists),
	};

	return cmocka_run_group_tests(edges, NULL, NULL);
}
