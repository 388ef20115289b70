/* Echo on UDP, in raw frames. */
#include "tests/bench/protocol.h"
#include "tests/bench/raw/raw.h"

/* A full device says nothing when it has room again. */
#define RETRY_NS (10 * NS_PER_US)

static void open_flow(struct connection *connection)
{
	size_t payload_max = raw_payload_max(connection->raw);

	if (connection->plan->size_bytes > payload_max)
		connection_fail(connection, "a frame holds at most %zu bytes here; lower --size",
				payload_max);
	else
		connection_ready(connection);
}

static uint64_t send_frames(struct connection *connection, uint64_t first, uint64_t count)
{
	for (uint64_t taken = 0; taken < count;) {
		uint8_t *payloads[BURST_MAX];
		unsigned burst = raw_send(connection->raw, connection->index,
					  connection->plan->size_bytes, count - taken, payloads);

		if (!burst) {
			connection_set_timer(connection, RETRY_NS);
			return taken;
		}
		connection_fill_train(connection, first + taken, payloads, burst);
		taken += burst;
	}
	return count;
}

static void stop_waiting(struct connection *connection)
{
	connection_set_timer(connection, NEVER);
}

const struct protocol raw_echo = {
	.workload = WORKLOAD_ECHO,
	.schemes = { "udp" },
	.connection_size = sizeof(struct connection),
	.open = open_flow,
	.send = send_frames,
	.receive = connection_received_train,
	.process = stop_waiting,
};
