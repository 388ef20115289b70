/* The filter in the packet layer, on a device that has no XDP program. */
#include <stdlib.h>

#include "packet/packet_port.h"
#include "tests/unit/test_filter/gate.h"

static struct test_frame arrived;

static unsigned receive(UNUSED struct queue *queue, struct bytes frames[BURST_MAX])
{
	frames[0] = frame_bytes(&arrived);
	return 1;
}

static void release(UNUSED struct queue *queue, UNUSED unsigned count)
{
}

static bool divert(UNUSED struct queue *queue, UNUSED unsigned index)
{
	return true;
}

static unsigned relay(UNUSED struct queue *queue, UNUSED uint64_t now_ns)
{
	return 0;
}

static void arrive(struct port *port, struct test_frame frame)
{
	arrived = frame;
	port->ops->poll(port);
}

static void neither_a_service_nor_the_kernel_gets_what_is_denied(UNUSED void **state)
{
	static const struct queue_ops ops = { .receive = receive, .release = release };
	static const struct exception_ops exception = { .divert = divert, .relay = relay };
	struct queue queue = { .ops = &ops, .exception = &exception, .xsk_fd = -1 };
	struct station *station;
	struct port *port;

	gate_open(false);
	station = station_for(LINK_DEVICE, gate.rig.listeners, RIG_LISTENERS);
	port = packet_port_new(station, &(struct queue *){ &queue }, 1);
	port->ops->enter(port, rig_shard(&gate.rig, 0));
	gate_rule(RULE_DENY, PEER_IPV6);

	arrive(port, frame_make(.to = OUR_IPV6));
	arrive(port, as_protocol(frame_make(.to = OUR_IPV6, .to_port = TCP_PORT), IPPROTO_TCP));
	arrive(port, with_extension(frame_make(.to = OUR_IPV6), IPPROTO_FRAGMENT, 8, 1));
	assert_int_equal(gate_drops(VERDICT_DENIED), 3);
	assert_int_equal(rig_count(&gate.rig, datagrams_in), 0);
	assert_int_equal(rig_count(&gate.rig, exception_frames_in), 0);

	arrive(port, frame_make(.to = OUR_IPV4));
	arrive(port, as_protocol(frame_make(.to = OUR_IPV6, .to_port = 22), IPPROTO_TCP));
	assert_int_equal(rig_count(&gate.rig, datagrams_in), 1);
	assert_int_equal(rig_count(&gate.rig, exception_frames_in), 1);
	packet_port_free(port);
	free(station);
}

int run_port_cases(void)
{
	const struct CMUnitTest port[] = {
		gate_test(neither_a_service_nor_the_kernel_gets_what_is_denied),
	};

	return cmocka_run_group_tests(port, NULL, NULL);
}
