/* Counts the datagrams of a server that sends unasked, as testpmd's txonly does. They carry no
 * sequence, so all that can be checked is that each is the same as its flow's first. */
#include "tests/bench/protocol.h"
#include "tests/bench/raw/raw.h"

struct sink {
	struct connection connection;
	size_t first_len;
	uint8_t first[QUEUE_MTU_MAX];
};

static void take_datagram(struct connection *connection, struct bytes payload)
{
	struct sink *sink = container_of(connection, struct sink, connection);

	if (!connection->is_ready) {
		sink->first_len = MIN(payload.len, sizeof(sink->first));
		bytes_copy(sink->first, bytes_of(payload.data, sink->first_len));
		connection_ready(connection);
	} else if (payload.len == connection->plan->size_bytes &&
		   bytes_equal(payload, bytes_of(sink->first, sink->first_len))) {
		connection_received_unasked(connection);
	} else {
		connection_received_corrupt(connection);
	}
}

const struct protocol raw_sink = {
	.workload = WORKLOAD_SINK,
	.schemes = { "udp" },
	.connection_size = sizeof(struct sink),
	.receive = take_datagram,
};
