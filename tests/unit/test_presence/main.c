/* Presence, lists and counts across nodes, through real codecs. */
#include <stdio.h>

#include "cluster/presence_parts.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/test_presence/fleet.h"

static struct fleet *fleet;
static struct node *one, *two, *three;

static void start(uint32_t seed)
{
	fleet = fleet_new(seed);
	one = &fleet->nodes[0];
	two = &fleet->nodes[1];
	three = &fleet->nodes[2];
}

static int set_up(void **state UNUSED)
{
	start(1);
	return 0;
}

static int tear_down(void **state UNUSED)
{
	fleet_free(fleet);
	return 0;
}

static void subscribe(struct node *node, const char *room, unsigned count)
{
	while (count--)
		assert_contains(node_say(node, node_redis(node), "SUBSCRIBE %s", room), ":1\r\n");
}

static void counts_cover_every_node_and_keep_spaces_apart(void **state UNUSED)
{
	struct rig_stream *asker = node_redis(three);

	subscribe(one, "a", 2);
	subscribe(two, "a", 3);
	subscribe(two, "local", 1);
	node_say(two, node_redis(two), "SSUBSCRIBE a");
	assert_string_equal(node_say(three, asker, "PUBSUB NUMSUB a local b"),
			    "*6\r\n$1\r\na\r\n:5\r\n$5\r\nlocal\r\n:0\r\n$1\r\nb\r\n:0\r\n");
	assert_contains(node_say(three, asker, "PUBSUB SHARDNUMSUB a"), ":1\r\n");
	assert_contains(node_say(one, node_redis(one), "PUBSUB NUMSUB a"), ":5\r\n");
	assert_int_equal(presence_live_nodes(&one->state), 3);
}

static void a_room_on_several_nodes_is_listed_once(void **state UNUSED)
{
	struct rig_stream *asker = node_chatter(one, "ann", "local-1");

	subscribe(one, "a", 1);
	subscribe(two, "a", 2);
	subscribe(three, "b", 1);
	subscribe(three, "local-3", 1);
	assert_string_equal(node_say(one, asker, "/rooms"), "* rooms: a (3), b (1), local-1 (1)\n");
	assert_string_equal(node_say(one, node_redis(one), "PUBSUB CHANNELS b*"),
			    "*1\r\n$1\r\nb\r\n");
}

static void too_many_rooms_are_refused_and_not_cut_short(void **state UNUSED)
{
	struct rig_stream *member = node_redis(two), *asker = node_redis(one);

	for (unsigned i = 0; i <= ANSWER_BYTES / ROOM_NAME_MAX; i++)
		node_say(two, member, "SUBSCRIBE %0*u", ROOM_NAME_MAX, i);
	assert_contains(node_say(one, asker, "PUBSUB CHANNELS"), "-ERR too many shared rooms");
	assert_contains(node_say(one, asker, "PUBSUB CHANNELS *0001?"), "*10\r\n");
}

static void each_change_is_told_once(void **state UNUSED)
{
	struct rig_stream *ann = node_chatter(one, "ann", "a"),
			  *bob = node_chatter(two, "bob", "a");

	assert_contains(bob->received, "* joined a (2 members)\n");
	assert_null(strstr(bob->received, "ann"));
	node_say(two, bob, "/nick rob");
	assert_string_equal(node_say(three, node_chatter(three, "cy", "b"), "/who a"),
			    "* members of a: ann, rob\n");
	node_say(two, bob, "/leave");
	fleet_advance(fleet, 3 * BEAT_NS);
	assert_string_equal(rig_take(ann),
			    "* [a] bob joined\n* [a] bob left\n* [a] rob joined\n* [a] rob left\n");
}

static void a_small_room_is_small_in_the_whole_cluster(void **state UNUSED)
{
	struct rig_stream *ann = node_chatter(one, "ann", "a");

	subscribe(two, "a", SMALL_ROOM_MEMBERS - 2);
	rig_take(ann);
	node_chatter(three, "last", "a");
	node_chatter(three, "unseen", "a");
	node_chatter(one, "unseen", "a");
	assert_string_equal(rig_take(ann), "* [a] last joined\n");
	assert_contains(node_say(one, ann, "/who"), " and 2 more\n");
}

static void a_node_is_sent_only_the_rooms_that_it_watches(void **state UNUSED)
{
	struct rig_stream *ann = node_chatter(one, "ann", "a");
	uint64_t before = one->received_bytes + three->received_bytes;

	subscribe(two, "b", 10);
	assert_int_equal(one->received_bytes + three->received_bytes, before);
	subscribe(two, "a", 1);
	assert_int_equal(one->state.members.count, 1);

	node_say(one, ann, "/leave");
	fleet_advance(fleet, BEAT_NS);
	assert_int_equal(one->state.members.count + two->state.watchers.count, 0);
	before = one->received_bytes;
	subscribe(two, "a", 10);
	assert_int_equal(one->received_bytes, before);
}

static void a_roster_of_any_size_arrives_whole(void **state UNUSED)
{
	subscribe(two, "a", 30000);
	assert_contains(node_chatter(one, "ann", "a")->received, "(30001 members)");
	assert_true(one->received_bytes < 30000 * UINT64_C(40));
}

static void the_members_of_a_silent_node_leave_and_return(void **state UNUSED)
{
	struct rig_stream *ann = node_chatter(one, "ann", "a"),
			  *bob = node_chatter(two, "bob", "a");

	rig_take(ann);
	two->is_cut_off = true;
	fleet_advance(fleet, SILENCE_NS - BEAT_NS);
	assert_string_equal(rig_take(ann), "");
	fleet_advance(fleet, BEAT_NS);
	assert_string_equal(rig_take(ann), "* [a] bob left\n");
	assert_string_equal(rig_take(bob), "* [a] ann left\n");
	assert_int_equal(presence_live_nodes(&one->state), 2);
	assert_int_equal(presence_live_nodes(&two->state), 0);

	two->is_cut_off = false;
	fleet_advance(fleet, BEAT_NS);
	assert_string_equal(rig_take(ann), "* [a] bob joined\n");
	assert_string_equal(rig_take(bob), "* [a] ann joined\n");
}

static void the_members_of_a_node_that_stops_leave_at_once(void **state UNUSED)
{
	struct rig_stream *ann = node_chatter(one, "ann", "a");

	node_chatter(two, "bob", "a");
	node_stop(two);
	assert_string_equal(node_say(one, ann, "/who"),
			    "* [a] bob joined\n* [a] bob left\n* members of a: ann\n");
}

static void a_count_is_exact_or_refused(void **state UNUSED)
{
	struct rig_stream *outside = node_redis(one), *inside = node_redis(two);

	subscribe(two, "a", 1);
	subscribe(three, "a", 2);
	two->is_cut_off = true;
	assert_string_equal(node_say(one, outside, "PUBSUB NUMSUB a"), "");
	assert_string_equal(node_say(two, inside, "PUBSUB NUMSUB a"), "");
	fleet_advance(fleet, SILENCE_NS);
	assert_contains(rig_take(outside), ":2\r\n");
	assert_contains(rig_take(inside), "-TRYAGAIN");
	assert_string_equal(node_say(two, inside, "PUBSUB NUMSUB a"), "");
	fleet_advance(fleet, FLEET_WAIT_NS);
	assert_contains(rig_take(inside), "-TRYAGAIN");
	assert_contains(node_say(two, inside, "PUBSUB NUMSUB local"), ":0\r\n");
}

static void a_lost_question_is_asked_again(void **state UNUSED)
{
	struct rig_stream *asker = node_redis(one);

	subscribe(two, "a", 1);
	fleet->loss_percent = 100;
	assert_string_equal(node_say(one, asker, "PUBSUB NUMSUB a"), "");
	fleet->loss_percent = 0;
	fleet_advance(fleet, BEAT_NS);
	assert_contains(rig_take(asker), ":1\r\n");
}

static void a_list_is_not_older_than_the_notices_before_it(void **state UNUSED)
{
	struct rig_stream *bob = node_chatter(two, "bob", "a"),
			  *ann = node_chatter(one, "ann", "a");

	three->is_slow = true;
	assert_string_equal(node_say(one, ann, "/who"), "");
	node_say(two, bob, "/leave");
	three->is_slow = false;
	fleet_settle(fleet);
	assert_string_equal(rig_take(ann), "* [a] bob left\n* members of a: ann\n");
}

static void a_change_that_a_worker_could_not_report_is_repaired(void **state UNUSED)
{
	struct rig_stream *ann = node_chatter(one, "ann", "a");

	two->uplink.reports_out = UINT32_MAX;
	node_chatter(two, "bob", "a");
	assert_string_equal(rig_take(ann), "");
	fleet_advance(fleet, BEAT_NS);
	assert_string_equal(rig_take(ann), "* [a] bob joined\n");
	assert_int_equal(two->state.dropped, 1);
}

static void send_item(uint8_t version, uint64_t number, struct item item, size_t cut)
{
	uint8_t buffer[512];
	struct writer out = writer_over(buffer, sizeof(buffer));

	writer_u8(&out, version);
	writer_u8(&out, 3);
	writer_be64(&out, 99);
	writer_be64(&out, number);
	writer_u8(&out, (uint8_t)item.kind);
	writer_be64(&out, item.id);
	roll_put(&out, item.entry);
	presence_receive(&one->state, bytes_of(buffer, out.len - cut), one->rig.now_ns);
	fleet_settle(fleet);
}

static void bad_messages_are_counted_and_tell_nobody(void **state UNUSED)
{
	struct rig_stream *ann = node_chatter(one, "ann", "a");
	struct item good = { ITEM_JOINED, 1, { 7, 0, bytes_of_text("eve") } }, forged = good;

	forged.entry.text = bytes_of_text("eve\n! closing");
	send_item(PRESENCE_VERSION + 1, 1, good, 0);
	send_item(PRESENCE_VERSION, 1, forged, 0);
	send_item(PRESENCE_VERSION, 2, good, 1);
	send_item(PRESENCE_VERSION, 3, good, 30);
	send_item(PRESENCE_VERSION, 3, (struct item){ .kind = ITEM_WATCH }, 0);
	send_item(PRESENCE_VERSION, 4, (struct item){ .kind = ITEM_ANSWER + 1 }, 0);
	assert_int_equal(one->state.malformed, 5);
	assert_string_equal(rig_take(ann), "");
	send_item(PRESENCE_VERSION, 5, good, 0);
	assert_string_equal(rig_take(ann), "* [a] eve joined\n");
}

#define ACTORS 12
#define NAMES 1024

struct actor {
	struct node *node;
	struct rig_stream *client;
	unsigned name;
	bool is_in;
};

/* Applies every notice that the observer was ever sent, and fails on one that is a repeat. */
static void assert_view_is_true(const struct rig_stream *observer, const struct actor *actors)
{
	bool seen[NAMES] = { 0 }, truth[NAMES] = { 0 };

	for (const char *at = observer->received; (at = strstr(at, "[a] n"));) {
		char *end;
		unsigned long name = strtoul(at + strlen("[a] n"), &end, 10);
		bool has_joined = end[1] == 'j';

		assert_int_not_equal(seen[name], has_joined);
		seen[name] = has_joined;
		at = end;
	}
	for (unsigned i = 0; i < ACTORS; i++)
		truth[actors[i].name] = actors[i].is_in;
	assert_memory_equal(seen, truth, sizeof(seen));
}

static void act(struct actor *actor, unsigned new_name)
{
	if (dice_chance(&fleet->dice, 30)) {
		actor->name = new_name;
		node_say(actor->node, actor->client, "/nick n%u", new_name);
	} else {
		actor->is_in = !actor->is_in;
		node_say(actor->node, actor->client, actor->is_in ? "/join a" : "/leave a");
	}
}

static void make_trouble(void)
{
	struct node *node = &fleet->nodes[dice_roll(&fleet->dice, FLEET_NODES)];

	if (dice_chance(&fleet->dice, node->is_cut_off ? 20 : 2))
		node->is_cut_off = !node->is_cut_off;
	node->is_slow = dice_chance(&fleet->dice, 20);
	fleet_advance(fleet, dice_roll(&fleet->dice, 300) * NS_PER_MS);
}

static void run_story(void)
{
	struct rig_stream *observers[FLEET_NODES];
	struct actor actors[ACTORS];

	for (unsigned i = 0; i < FLEET_NODES; i++)
		observers[i] = node_chatter(&fleet->nodes[i], "observer", "a");
	for (unsigned i = 0; i < ACTORS; i++) {
		struct node *node = &fleet->nodes[i % FLEET_NODES];

		actors[i] = (struct actor){ node, node_chatter(node, "new", "b"), i, false };
		node_say(node, actors[i].client, "/nick n%u", i);
	}
	fleet->loss_percent = dice_roll(&fleet->dice, 40);
	for (unsigned step = ACTORS; step < 200; step++) {
		act(&actors[dice_roll(&fleet->dice, ACTORS)], step);
		make_trouble();
	}
	fleet->loss_percent = 0;
	for (unsigned i = 0; i < FLEET_NODES; i++)
		fleet->nodes[i].is_cut_off = fleet->nodes[i].is_slow = false;
	fleet_advance(fleet, 3 * BEAT_NS);
	for (unsigned i = 0; i < FLEET_NODES; i++)
		assert_view_is_true(observers[i], actors);
}

static void notices_add_up_to_the_truth_after_any_loss(void **state UNUSED)
{
	uint64_t repairs = 0;

	for (uint32_t seed = 1; seed <= 100; seed++) {
		start(seed);
		run_story();
		repairs += one->state.restarts;
		fleet_free(fleet);
	}
	assert_true(repairs > 100);
}

#define fleet_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		fleet_test(counts_cover_every_node_and_keep_spaces_apart),
		fleet_test(a_room_on_several_nodes_is_listed_once),
		fleet_test(too_many_rooms_are_refused_and_not_cut_short),
		fleet_test(each_change_is_told_once),
		fleet_test(a_small_room_is_small_in_the_whole_cluster),
		fleet_test(a_node_is_sent_only_the_rooms_that_it_watches),
		fleet_test(a_roster_of_any_size_arrives_whole),
		fleet_test(the_members_of_a_silent_node_leave_and_return),
		fleet_test(the_members_of_a_node_that_stops_leave_at_once),
		fleet_test(a_count_is_exact_or_refused),
		fleet_test(a_lost_question_is_asked_again),
		fleet_test(a_list_is_not_older_than_the_notices_before_it),
		fleet_test(a_change_that_a_worker_could_not_report_is_repaired),
		fleet_test(bad_messages_are_counted_and_tell_nobody),
		cmocka_unit_test(notices_add_up_to_the_truth_after_any_loss),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) + run_edge_cases();
}
