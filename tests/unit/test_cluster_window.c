/* The writer's window, against a model of JetStream behind a network that loses and delays. */
#include "cluster/record.h"
#include "cluster/window.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/unit.h"

#define PUBLISHES_MAX 600
#define SESSIONS 8
#define FLIGHTS_MAX 8192
#define PACKETS_MAX 8192
#define TICK_NS (10 * NS_PER_MS)
#define WAIT_NS (10 * NS_PER_S)

struct publish {
	struct errand *errand;
	uint64_t flight; /* its latest */
	uint64_t following; /* messages after its first, in that flight */
	uint64_t stored_at; /* the sequence of its first message */
	bool is_finished;
};

struct packet {
	uint64_t due_ns, id;
	bool is_fence, is_answer;
	struct ack ack;
};

/* Each is a percentage of packets. */
struct weather {
	unsigned lost_requests, lost_answers, late, unheard;
};

static struct world {
	struct window window;
	struct link_state link;
	struct weather weather;
	struct dice dice;
	struct heap heap;
	uint64_t next_turn_ns;
	struct publish publishes[PUBLISHES_MAX];
	unsigned publish_count, outcomes[REFUSAL_CLUSTER_FULL + 1], records, fences;
	struct packet packets[PACKETS_MAX];
	size_t packet_count;
	uint64_t last_sequence;
	struct {
		uint64_t sequence;
		bool is_fence;
	} claims[FLIGHTS_MAX];
} world;

static void transmit(struct packet packet, unsigned loss)
{
	if (dice_chance(&world.dice, loss))
		return;
	packet.due_ns = world.link.now_ns + TICK_NS;
	if (dice_chance(&world.dice, world.weather.late))
		packet.due_ns += dice_roll(&world.dice, 300) * TICK_NS;
	assert_true(world.packet_count < PACKETS_MAX && packet.id < FLIGHTS_MAX);
	world.packets[world.packet_count++] = packet;
}

static void send_record(struct window *window UNUSED, const struct flight *flight)
{
	const struct errand *first = errand_of(flight->errands.first);
	size_t len = record_head_len(errand_name(first));
	uint64_t following = flight->messages;

	for (struct letter *letter = flight->errands.first; letter; letter = letter->next) {
		const struct errand *errand = errand_of(letter);

		assert_true(bytes_equal(errand_name(errand), errand_name(first)));
		assert_int_equal(errand->space, first->space);
		/* Nothing may be sent again that is stored, or still could be. */
		assert_int_equal(world.publishes[errand->tag].stored_at, 0);
		world.publishes[errand->tag].flight = flight->id;
		world.publishes[errand->tag].following = following - 1;
		following -= errand->batch->count;
		len += record_batch_len(errand->batch);
	}
	assert_int_equal(following, 0);
	assert_int_equal(len, flight->len);
	assert_true(len <= world.link.record_max && world.link.epoch);
	world.records++;
	transmit((struct packet){ .id = flight->id }, world.weather.lost_requests);
}

static void send_fence(struct window *window UNUSED, const struct flight *flight)
{
	assert_true(world.link.epoch);
	world.fences++;
	transmit((struct packet){ .id = flight->id, .is_fence = true },
		 world.weather.lost_requests);
}

static void finish(struct window *window UNUSED, struct errand *errand, enum refusal refusal)
{
	assert_false(world.publishes[errand->tag].is_finished);
	assert_true(world.link.now_ns <= errand->sent_ns + WAIT_NS + 3 * TICK_NS);
	world.publishes[errand->tag].is_finished = true;
	world.outcomes[refusal]++;
	errand->refusal = refusal;
}

static void store(uint64_t id)
{
	unsigned errands = 0;

	for (struct publish *each = world.publishes; each->errand; each++) {
		if (each->flight != id)
			continue;
		each->stored_at =
			record_position(1, world.last_sequence).sequence - each->following;
		errands++;
	}
	/* Otherwise they were sent again while this record could still be stored. */
	assert_true(errands > 0);
}

static void serve(struct packet packet)
{
	packet.is_answer = true;
	if (dice_chance(&world.dice, world.weather.unheard)) {
		packet.ack = (struct ack){ .kind = ACK_UNHEARD };
	} else if (world.claims[packet.id].sequence) {
		packet.ack = (struct ack){ ACK_DUPLICATE, world.claims[packet.id].sequence, "" };
	} else {
		packet.ack = (struct ack){ ACK_DONE, ++world.last_sequence, "" };
		world.claims[packet.id].sequence = world.last_sequence;
		world.claims[packet.id].is_fence = packet.is_fence;
		if (!packet.is_fence)
			store(packet.id);
	}
	transmit(packet, world.weather.lost_answers);
}

static void hear(const struct packet *packet)
{
	world.next_turn_ns = 0;
	if (!packet->is_fence) {
		window_hear_of_record(&world.window, packet->id, &packet->ack);
		return;
	}
	window_hear_of_fence(&world.window, packet->id, &packet->ack);
	if (packet->ack.kind == ACK_DUPLICATE)
		window_hear_of_claim(&world.window, packet->id,
				     world.claims[packet->id].is_fence ? CLAIMANT_FENCE
								       : CLAIMANT_RECORD);
}

/* The window gets a turn only when it has asked for one, or has been told something. */
static void tick(void)
{
	size_t kept = 0;

	if (world.link.now_ns >= world.next_turn_ns)
		world.next_turn_ns = window_turn(&world.window, &world.link);
	world.link.now_ns += TICK_NS;
	for (size_t i = 0; i < world.packet_count; i++) {
		struct packet packet = world.packets[i];

		if (packet.due_ns > world.link.now_ns)
			world.packets[kept++] = packet;
		else if (packet.is_answer)
			hear(&packet);
		else
			serve(packet);
	}
	world.packet_count = kept;
}

static struct errand *submit(unsigned session, char room, uint32_t messages, size_t body_len)
{
	struct errand *errand = heap_alloc(&world.heap, sizeof(*errand) + 1);

	*errand = (struct errand){ .space = room == 'C' ? SPACE_CHANNELS : SPACE_ROOMS,
				   .sent_ns = world.link.now_ns,
				   .session_id = session,
				   .tag = world.publish_count,
				   .name_len = 1 };
	errand->name[0] = (uint8_t)(room == 'C' ? 'c' : room);
	errand->batch = batch_new(&world.heap, errand_name(errand), bytes_of_text("ada"), body_len);
	errand->batch->count = messages;
	world.publishes[world.publish_count++].errand = errand;
	window_add(&world.window, errand);
	world.next_turn_ns = 0;
	return errand;
}

static void begin(uint32_t seed, struct weather weather)
{
	static const struct window_ops ops = { send_record, send_fence, finish };

	memset(&world, 0, sizeof(world));
	world.window = (struct window){
		.ops = &ops, .wait_ns = WAIT_NS, .patience_ns = NS_PER_S, .pause_ns = 10 * TICK_NS
	};
	world.link = (struct link_state){ .epoch = 1, .record_max = MIB };
	world.weather = weather;
	world.dice = dice_seeded(seed);
	heap_init(&world.heap);
}

static void assert_promises_are_kept(void)
{
	uint64_t latest[SESSIONS] = { 0 };

	for (const struct publish *each = world.publishes; each->errand; each++) {
		const struct errand *errand = each->errand;

		assert_true(each->is_finished);
		if (errand->refusal == REFUSAL_CLUSTER_UNSURE)
			continue;
		assert_int_equal(each->stored_at, errand->refusal ? 0 : errand->position.sequence);
		if (errand->refusal)
			continue;
		assert_true(each->stored_at > latest[errand->session_id]);
		latest[errand->session_id] = each->stored_at;
	}
}

static void end(void)
{
	for (unsigned i = 0; !window_is_idle(&world.window) || world.packet_count; i++) {
		assert_true(i < 2 * WAIT_NS / TICK_NS);
		tick();
	}
	assert_promises_are_kept();
	assert_int_equal(world.window.len + world.window.errand_count, 0);
	heap_destroy(&world.heap);
}

static void a_rooms_errands_share_a_record_unless_that_reorders_a_session(void **state UNUSED)
{
	begin(0, (struct weather){ 0 });
	submit(1, 'a', 2, 10);
	submit(2, 'c', 1, 10);
	submit(1, 'a', 3, 10);
	submit(3, 'a', 1, 10);
	tick();
	assert_int_equal(world.records, 2);
	submit(1, 'a', 1, 10);
	submit(1, 'c', 1, 10);
	submit(1, 'a', 1, 10);
	submit(2, 'C', 1, 10);
	end();
	assert_int_equal(world.records, 6);
	assert_int_equal(world.outcomes[REFUSAL_NONE], 8);
	assert_int_equal(world.fences, 0);
}

static void a_record_keeps_within_its_limits(void **state UNUSED)
{
	begin(0, (struct weather){ 0 });
	submit(1, 'a', RECORD_MESSAGES_MAX - 1, 10);
	submit(1, 'a', 2, 10);
	submit(1, 'a', 1, WINDOW_MERGE_BYTES);
	submit(1, 'a', 1, MIB);
	submit(1, 'a', 1, 10);
	end();
	assert_int_equal(world.records, 4);
	assert_int_equal(world.outcomes[REFUSAL_CLUSTER_TOO_LARGE], 1);
	assert_int_equal(world.outcomes[REFUSAL_NONE], 4);
}

static void no_more_than_a_window_is_out(void **state UNUSED)
{
	begin(0, (struct weather){ 0 });
	for (unsigned i = 0; i < 2 * WINDOW_FLIGHTS; i++)
		submit(1, (char)('a' + i % 2), 1, 10);
	tick();
	assert_int_equal(world.records, WINDOW_FLIGHTS);
	end();
	assert_int_equal(world.outcomes[REFUSAL_NONE], 2 * WINDOW_FLIGHTS);
}

static void what_is_lost_is_sent_again_unless_its_session_has_gone_on(void **state UNUSED)
{
	struct errand *overtaken;

	begin(0, (struct weather){ .lost_requests = 100 });
	overtaken = submit(1, 'a', 1, 10);
	submit(2, 'a', 1, 10);
	tick();
	world.weather.lost_requests = 0;
	submit(1, 'b', 1, 10);
	while (!window_is_idle(&world.window))
		tick();
	assert_int_equal(overtaken->refusal, REFUSAL_CLUSTER_DOWN);
	end();
	assert_int_equal(world.outcomes[REFUSAL_NONE], 2);
	assert_int_equal(world.fences, 1);
}

static void an_election_only_delays(void **state UNUSED)
{
	const struct weather elections[] = { { .lost_requests = 100 },
					     { .lost_answers = 100 },
					     { .unheard = 100 } };

	for (size_t i = 0; i < ARRAY_SIZE(elections); i++) {
		begin(0, elections[i]);
		for (unsigned ticks = 0; ticks < 8 * NS_PER_S / TICK_NS; ticks++) {
			if (ticks % 2)
				submit(1, (char)('a' + ticks % 3), 1, 10);
			tick();
		}
		world.weather = (struct weather){ 0 };
		end();
		assert_int_equal(world.outcomes[REFUSAL_NONE], world.publish_count);
	}
}

static void an_outage_tells_what_was_sent_from_what_was_not(void **state UNUSED)
{
	begin(0, (struct weather){ .lost_answers = 100 });
	submit(1, 'a', 1, 10);
	tick();
	world.link.epoch = 0;
	submit(1, 'a', 1, 10);
	end();
	assert_int_equal(world.outcomes[REFUSAL_CLUSTER_UNSURE], 1);
	assert_int_equal(world.outcomes[REFUSAL_CLUSTER_DOWN], 1);
}

static void nothing_is_sent_again_to_a_new_log(void **state UNUSED)
{
	begin(0, (struct weather){ .lost_answers = 100 });
	submit(1, 'a', 1, 10);
	tick();
	world.link.epoch = 2;
	end();
	assert_int_equal(world.outcomes[REFUSAL_CLUSTER_UNSURE], 1);
	assert_int_equal(world.records + world.fences, 1);
}

static void a_refusal_is_final_and_holds_up_nothing(void **state UNUSED)
{
	begin(0, (struct weather){ .lost_requests = 100 });
	submit(1, 'a', 1, 10);
	tick();
	window_hear_of_record(&world.window, 1, &(struct ack){ .kind = ACK_FULL });
	world.weather.lost_requests = 0;
	submit(1, 'a', 1, 10);
	end();
	assert_int_equal(world.outcomes[REFUSAL_CLUSTER_FULL], 1);
	assert_int_equal(world.outcomes[REFUSAL_NONE], 1);
	assert_int_equal(world.records + world.fences, 2);
}

static void stir_link(void)
{
	if (dice_roll(&world.dice, world.link.epoch ? 500 : 300))
		return;
	world.link.epoch = !world.link.epoch;
	world.link.interruptions++;
	world.next_turn_ns = 0;
}

static void run_storm(uint32_t seed)
{
	begin(seed, (struct weather){ seed % 2 * 10, seed / 2 % 2 * 20, seed / 4 % 3 * 5,
				      seed / 12 % 2 * 10 });
	while (world.publish_count < 300) {
		for (unsigned burst = dice_chance(&world.dice, 5) ? dice_roll(&world.dice, 12) : 0;
		     burst; burst--)
			submit(dice_roll(&world.dice, SESSIONS), "abcC"[dice_roll(&world.dice, 4)],
			       1 + dice_roll(&world.dice, 3), 10);
		stir_link();
		tick();
	}
	if (seed % 5 == 0)
		window_abandon(&world.window);
	end();
}

static void publishes_are_stored_once_and_in_order_in_any_weather(void **state UNUSED)
{
	unsigned stored = 0, down = 0, unsure = 0;

	for (uint32_t seed = 0; seed < 480; seed++) {
		run_storm(seed);
		stored += world.outcomes[REFUSAL_NONE];
		down += world.outcomes[REFUSAL_CLUSTER_DOWN];
		unsure += world.outcomes[REFUSAL_CLUSTER_UNSURE];
	}
	assert_true(down > 0 && unsure > 0 && stored > down + unsure);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_rooms_errands_share_a_record_unless_that_reorders_a_session),
		cmocka_unit_test(a_record_keeps_within_its_limits),
		cmocka_unit_test(no_more_than_a_window_is_out),
		cmocka_unit_test(what_is_lost_is_sent_again_unless_its_session_has_gone_on),
		cmocka_unit_test(an_election_only_delays),
		cmocka_unit_test(an_outage_tells_what_was_sent_from_what_was_not),
		cmocka_unit_test(nothing_is_sent_again_to_a_new_log),
		cmocka_unit_test(a_refusal_is_final_and_holds_up_nothing),
		cmocka_unit_test(publishes_are_stored_once_and_in_order_in_any_weather),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
