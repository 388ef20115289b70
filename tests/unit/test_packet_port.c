/* The packet layer as a port, between the real echo service and a queue that a test controls. */
#include "packet/packet_port.h"
#include "packet/udp.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/frames.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/unit.h"

#define RING_FRAMES 100
#define AT_PAYLOAD (AT_IPV4_UDP + 8)

/* Its frames pass through a ring. Each count only rises. */
static struct fake_queue {
	struct queue queue;
	struct test_frame arrived; /* none if it is empty */
	struct test_frame ring[RING_FRAMES];
	unsigned reserved, transmitted, taken;
	unsigned appetite; /* how many more frames the device will take */
} fake;

static struct rig rig;
static struct station *station;
static struct port *port;
static struct flow flow;

static unsigned fake_receive(UNUSED struct queue *queue, struct bytes frames[BURST_MAX])
{
	frames[0] = frame_bytes(&fake.arrived);
	return fake.arrived.len ? 1 : 0;
}

static void fake_release(UNUSED struct queue *queue, unsigned count)
{
	assert_int_equal(count, 1);
	fake.arrived.len = 0;
}

static unsigned fake_flush(UNUSED struct queue *queue)
{
	unsigned count = MIN(fake.appetite, fake.transmitted - fake.taken);

	fake.appetite -= count;
	fake.taken += count;
	return fake.transmitted - fake.taken;
}

static unsigned fake_reserve(struct queue *queue, struct frame frames[BURST_MAX])
{
	unsigned room = RING_FRAMES - fake_flush(queue);
	unsigned count = MIN(room, BURST_MAX);

	assert_int_equal(fake.reserved, fake.transmitted);
	for (unsigned i = 0; i < count; i++)
		frames[i].data = fake.ring[fake.reserved++ % RING_FRAMES].data;
	return count;
}

static void fake_transmit(UNUSED struct queue *queue, const struct frame *frames, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		struct test_frame *slot = &fake.ring[fake.transmitted++ % RING_FRAMES];

		assert_ptr_equal(frames[i].data, slot->data);
		slot->len = frames[i].len;
	}
}

static void send_by_port(UNUSED struct rig *from, const struct datagram *datagram)
{
	assert_true(port->ops->send(port, &datagram->flow, datagram->payload, bytes_of(NULL, 0)));
}

static void start(enum hop_link link)
{
	static const struct queue_ops ops = { .receive = fake_receive,
					      .release = fake_release,
					      .reserve = fake_reserve,
					      .transmit = fake_transmit,
					      .flush = fake_flush };
	struct test_frame request = frame_make(.to = OUR_IPV4);
	struct datagram datagram;

	fake = (struct fake_queue){ .queue = { .ops = &ops, .xsk_fd = -1 } };
	rig_init(&rig);
	rig.listeners[RIG_ECHO_UDP].endpoint.ip = ip_of(OUR_IPV4);
	rig.on_datagram = send_by_port;
	rig_start(&rig, 1);
	station = station_for(link, rig.listeners, RIG_LISTENERS);
	port = packet_port_new(station, &(struct queue *){ &fake.queue }, 1);
	port->ops->enter(port, rig_shard(&rig, 0));
	assert_int_equal(
		udp_parse(station, frame_bytes(&request), &(struct frame_notes){ 0 }, &datagram),
		FRAME_DATAGRAM);
	flow = datagram.flow;
}

static int stop(UNUSED void **state)
{
	packet_port_free(port);
	free(station);
	rig_stop(&rig);
	return 0;
}

static void arrive(struct test_frame frame)
{
	fake.arrived = frame;
	assert_true(port->ops->poll(port));
	assert_false(port->ops->poll(port));
	port->ops->flush(port);
}

static bool send_number(uint32_t number)
{
	return port->ops->send(port, &flow, bytes_of(&number, sizeof(number)), bytes_of(NULL, 0));
}

static bool send_zeros(size_t len)
{
	static const uint8_t zeros[1500];

	return port->ops->send(port, &flow, bytes_of(zeros, 1), bytes_of(zeros, len - 1));
}

static void test_an_echo_leaves_with_the_flush(UNUSED void **state)
{
	start(LINK_INTERFACE);
	arrive(frame_make(.payload = bytes_of_text("ping")));
	assert_int_equal(fake.transmitted, 1);
	assert_int_equal(fake.ring[0].len, AT_PAYLOAD + 4);
	assert_memory_equal(fake.ring[0].data + AT_PAYLOAD, "ping", 4);
	assert_int_equal(rig_count(&rig, bypass_frames_in), 1);
	assert_int_equal(rig_count(&rig, bypass_frames_out), 1);
}

static void test_each_drop_has_its_counter(UNUSED void **state)
{
	struct test_frame cut = frame_make(.payload = bytes_of_text("ping")), damaged = cut;

	start(LINK_INTERFACE);
	cut.len--;
	damaged.data[AT_PAYLOAD] ^= 1;
	arrive(cut);
	assert_int_equal(rig_count(&rig, drop_frame_malformed), 1);
	arrive(damaged);
	assert_int_equal(rig_count(&rig, drop_frame_checksum), 1);
	arrive(frame_make(.to_port = 1));
	assert_int_equal(rig_count(&rig, drop_frame_not_ours), 1);
	arrive(frame_make(.from = OUR_IPV4));
	assert_int_equal(rig_count(&rig, drop_frame_martian), 1);
	arrive(frame_arp_request(OUR_IPV4)); /* on an interface, that is the kernel's to answer */
	assert_int_equal(rig_count(&rig, drop_frame_unsupported), 1);
	assert_int_equal(fake.transmitted, 0);
}

static void test_a_device_answers_its_neighbours(UNUSED void **state)
{
	start(LINK_DEVICE);
	arrive(frame_arp_request(OUR_IPV4));
	arrive(frame_solicitation(PEER_IPV6, OUR_IPV6));
	arrive(frame_arp_request(PEER_IPV4));
	assert_int_equal(fake.transmitted, 2);
	assert_int_equal(rig_count(&rig, bypass_neighbour_replies), 2);
	assert_int_equal(rig_count(&rig, drop_frame_unsupported), 1);
}

static void test_a_flow_from_elsewhere_is_left_to_the_sockets(UNUSED void **state)
{
	start(LINK_DEVICE);
	flow.hop.link = LINK_SOCKET;
	assert_false(send_number(1));
	flow.hop.link = LINK_INTERFACE;
	assert_false(send_number(1));
}

static void test_an_interface_leaves_the_sockets_what_it_cannot_carry(UNUSED void **state)
{
	start(LINK_INTERFACE);
	assert_false(send_zeros(1473));
	for (unsigned i = 0; i < RING_FRAMES; i++)
		assert_true(send_zeros(1472));
	assert_false(send_zeros(1));
	assert_int_equal(rig_count(&rig, bypass_detours), 2);
}

static void test_a_device_counts_what_it_cannot_carry(UNUSED void **state)
{
	start(LINK_DEVICE);
	assert_true(send_zeros(1473));
	for (unsigned i = 0; i < RING_FRAMES + 3; i++)
		assert_true(send_number(i));
	port->ops->leave(port);
	assert_int_equal(rig_count(&rig, drop_device_too_large), 1);
	assert_int_equal(rig_count(&rig, drop_device_full), 3);
	assert_int_equal(rig_count(&rig, drop_device_unsent), RING_FRAMES);
}

static void test_a_stalled_device_lets_the_worker_sleep(UNUSED void **state)
{
	start(LINK_INTERFACE);
	send_number(1);
	send_number(2);
	assert_true(port->ops->flush(port));
	rig_advance(&rig, NS_PER_S);
	assert_false(port->ops->flush(port));
	fake.appetite = 1;
	assert_true(port->ops->flush(port));
	fake.appetite = 1;
	assert_false(port->ops->flush(port));
	assert_int_equal(fake.taken, 2);
}

static void test_what_was_accepted_leaves_in_order_at_any_pace(UNUSED void **state)
{
	struct dice dice = dice_seeded(1);
	uint32_t accepted = 0;

	start(LINK_INTERFACE);
	for (unsigned turn = 0; turn < 5000; turn++) {
		fake.appetite = dice_roll(&dice, 300);
		for (unsigned count = dice_roll(&dice, 300); count; count--) {
			if (send_number(accepted))
				accepted++;
			else
				assert_int_equal(fake.appetite, 0);
		}
		port->ops->flush(port);
		assert_int_equal(fake.transmitted, accepted);
		for (uint32_t i = fake.taken; i < accepted; i++)
			assert_memory_equal(fake.ring[i % RING_FRAMES].data + AT_PAYLOAD, &i, 4);
	}
	assert_true(rig_count(&rig, bypass_detours) > 0);
}

#define port_test(test) cmocka_unit_test_teardown(test, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		port_test(test_an_echo_leaves_with_the_flush),
		port_test(test_each_drop_has_its_counter),
		port_test(test_a_device_answers_its_neighbours),
		port_test(test_a_flow_from_elsewhere_is_left_to_the_sockets),
		port_test(test_an_interface_leaves_the_sockets_what_it_cannot_carry),
		port_test(test_a_device_counts_what_it_cannot_carry),
		port_test(test_a_stalled_device_lets_the_worker_sleep),
		port_test(test_what_was_accepted_leaves_in_order_at_any_pace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
