/* The UDP sender, between real sockets on loopback. */
#include <unistd.h>

#include "core/shard.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/unit.h"
#include "uring/udp_send.h"

#define PEERS 3
#define LARGEST 65507

struct bench {
	struct shard shard;
	struct listener listener;
	int fd;
	int peer_fds[PEERS];
	struct flow flows[PEERS];
	struct udp_sender sender;
	struct dice dice;
};

static struct bench bench;
static uint8_t noise[2 * UDP_QUEUE_BYTES];

static int open_on_loopback(struct endpoint *endpoint)
{
	union socket_address address = { .v4.sin_family = AF_INET,
					 .v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t len = sizeof(address.v4);
	struct timeval patience = { .tv_sec = 30 };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	assert_return_code(bind(fd, &address.any, len), 0);
	assert_return_code(getsockname(fd, &address.any, &len), 0);
	assert_return_code(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)), 0);
	*endpoint = endpoint_from_socket(&address);
	return fd;
}

static int set_up(UNUSED void **state)
{
	memset(&bench, 0, sizeof(bench));
	bench.fd = open_on_loopback(&bench.listener.endpoint);
	bench.sender.shard = &bench.shard;
	bench.sender.listener_fds = &bench.fd;
	for (unsigned i = 0; i < PEERS; i++) {
		bench.flows[i].listener = &bench.listener;
		bench.peer_fds[i] = open_on_loopback(&bench.flows[i].remote);
	}
	bench.dice = dice_seeded(1);
	dice_fill(&bench.dice, noise, sizeof(noise));
	return 0;
}

static int tear_down(UNUSED void **state)
{
	close(bench.fd);
	for (unsigned i = 0; i < PEERS; i++)
		close(bench.peer_fds[i]);
	return 0;
}

/* A datagram is `len` bytes of noise, starting at its number. */
static void queue(unsigned peer, unsigned number, size_t len)
{
	udp_queue(&bench.sender, &bench.flows[peer], bytes_of(noise + number, len / 2),
		  bytes_of(noise + number + len / 2, len - len / 2));
}

static void expect(unsigned peer, unsigned number, size_t len)
{
	static uint8_t received[LARGEST];

	assert_int_equal(recv(bench.peer_fds[peer], received, sizeof(received), MSG_TRUNC), len);
	assert_memory_equal(received, noise + number, len);
}

static uint64_t count_of(enum counter counter)
{
	return counter_read(&bench.shard.counters, counter);
}

static void send_run(unsigned count, size_t len)
{
	for (unsigned i = 0; i < count; i++)
		queue(0, i, len);
	udp_flush(&bench.sender);
	for (unsigned i = 0; i < count; i++)
		expect(0, i, len);
}

static void a_run_splits_at_the_kernels_limits(UNUSED void **state)
{
	send_run(65, 10);
	assert_int_equal(count_of(COUNTER_udp_coalesced), 63);
	send_run(60, 1200);
	assert_int_equal(count_of(COUNTER_udp_coalesced), 63 + 58);
}

static void a_refused_train_goes_one_by_one(UNUSED void **state)
{
	int on = 1;

	/* The kernel will not segment for a socket that sends no checksums. */
	assert_return_code(setsockopt(bench.fd, SOL_SOCKET, SO_NO_CHECK, &on, sizeof(on)), 0);
	send_run(10, 100);
	assert_int_equal(count_of(COUNTER_udp_coalesced), 0);
}

static void oversized_datagrams_spare_their_neighbours(UNUSED void **state)
{
	queue(0, 1, LARGEST);
	queue(0, 2, LARGEST + 1);
	queue(0, 3, UDP_QUEUE_BYTES + 1);
	queue(0, 4, 10);
	queue(1, 5, LARGEST);
	udp_flush(&bench.sender);
	expect(0, 1, LARGEST);
	expect(0, 4, 10);
	expect(1, 5, LARGEST);
	assert_int_equal(count_of(COUNTER_drop_udp_too_large), 2);
}

static void any_mixture_keeps_its_order_and_boundaries(UNUSED void **state)
{
	static const size_t sizes[] = { 0, 1, 64, 64, 64, 64, 200, 1232, 1233 };
	unsigned peers[100], peer = 0;
	size_t lens[ARRAY_SIZE(peers)];

	for (unsigned round = 0; round < 100; round++) {
		for (unsigned i = 0; i < ARRAY_SIZE(peers); i++) {
			peers[i] = peer = (peer + dice_chance(&bench.dice, 20)) % PEERS;
			lens[i] = sizes[dice_roll(&bench.dice, ARRAY_SIZE(sizes))];
			queue(peer, i, lens[i]);
		}
		udp_flush(&bench.sender);
		for (unsigned i = 0; i < ARRAY_SIZE(peers); i++)
			expect(peers[i], i, lens[i]);
	}
	assert_true(count_of(COUNTER_udp_coalesced) > 0);
}

#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_BENCH(a_run_splits_at_the_kernels_limits),
		ON_BENCH(a_refused_train_goes_one_by_one),
		ON_BENCH(oversized_datagrams_spare_their_neighbours),
		ON_BENCH(any_mixture_keeps_its_order_and_boundaries),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
