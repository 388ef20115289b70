/* Counts the datagrams of a server that sends unasked, as testpmd's txonly does. They carry no
 * sequence, so all that can be checked is that each is the same as its flow's first. */
#include "tests/bench/protocol.h"
#include "tests/bench/raw/raw.h"

struct sink {
	struct connection connection;
	size_t first_len;
	uint8_t first[QUEUE_MTU_MAX];
};

static void take_train(struct connection *connection, const struct bytes *payloads, unsigned count)
{
	struct sink *sink = container_of(connection, struct sink, connection);
	unsigned good = 0;

	if (!connection->is_ready) {
		sink->first_len = MIN(payloads[0].len, sizeof(sink->first));
		bytes_copy(sink->first, bytes_of(payloads[0].data, sink->first_len));
		connection_ready(connection);
	}
	for (unsigned i = 0; i < count; i++) {
		if (payloads[i].len == connection->plan->size_bytes &&
		    bytes_equal(payloads[i], bytes_of(sink->first, sink->first_len)))
			good++;
		else
			connection_received_corrupt(connection);
	}
	connection_received_unasked(connection, good);
}

const struct protocol raw_sink = {
	.workload = WORKLOAD_SINK,
	.schemes = { "udp" },
	.connection_size = sizeof(struct sink),
	.receive = take_train,
};
