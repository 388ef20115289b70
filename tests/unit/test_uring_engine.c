/* The io_uring engine on the real kernel, stepped by hand to reach orders of events that a system
 * test can only hope for. */
#include <unistd.h>

#include "tests/unit/support/rig.h"
#include "tests/unit/support/unit.h"
#include "uring/engines.h"
#include "uring/uring.h"

/* With one buffer, losing it stops every connection. */
static const struct engine_options options = { .entries = 8, .buffers = 1, .buffer_bytes = 64 };

struct fixture {
	struct rig *rig;
	int quiet_fd; /* stands for every listener, and for wake_fd */
	struct engine *engine;
	struct uring *uring;
};

static void open_engine(struct fixture *fixture)
{
	int fds[RIG_LISTENERS];
	struct engine_setup setup = { .options = &options, .listener_fds = fds };
	struct error error;

	setup.wake_fd = fixture->quiet_fd = socket(AF_INET, SOCK_DGRAM, 0);
	for (unsigned i = 0; i < RIG_LISTENERS; i++)
		fds[i] = fixture->quiet_fd;
	rig_start(fixture->rig, 1);
	setup.shard = rig_shard(fixture->rig, 0);
	if (uring_engine.open(&setup, &fixture->engine, &error)) {
		print_message("%s\n", error.text);
		skip();
	}
	fixture->uring = container_of(fixture->engine, struct uring, sockets.engine);
	/* Clients come from socketpair(), so the TCP listeners count as watched already. */
	fixture->uring->sockets.watched = listener_bit(RIG_ECHO_TCP) | listener_bit(RIG_CHAT_TCP);
}

static void close_engine(struct fixture *fixture)
{
	uring_engine.close(fixture->engine);
	close(fixture->quiet_fd);
}

static void end_turn(struct fixture *fixture)
{
	rig_turn(fixture->rig, 0);
	uring_engine.submit(fixture->engine);
}

/* Returns the client's end. */
static int admit_client(struct fixture *fixture, const char *first_words)
{
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
	assert_int_equal(write(ends[0], first_words, strlen(first_words)), strlen(first_words));
	sockets_admit(&fixture->uring->sockets, RIG_ECHO_TCP, ends[1]);
	return ends[0];
}

static void a_late_buffer_is_recycled_unread(void **state)
{
	struct fixture fixture = { .rig = *state };
	struct connection *slot;
	char reply[64] = "";
	int old, heir;

	open_engine(&fixture);
	old = admit_client(&fixture, "secret");
	end_turn(&fixture); /* the receive completes, and nobody has polled yet */
	slot = pool_at(&fixture.uring->sockets.connections, 0);
	session_abort(&slot->stream.session);
	end_turn(&fixture);
	heir = admit_client(&fixture, "hello");
	assert_int_equal(fixture.uring->sockets.connections.touched, 1);

	for (unsigned turn = 0; turn < 10; turn++) {
		uring_engine.poll(fixture.engine);
		end_turn(&fixture);
	}
	assert_int_equal(read(heir, reply, sizeof(reply)), strlen("hello"));
	assert_string_equal(reply, "hello");
	assert_int_equal(read(old, reply, sizeof(reply)), 0);
	assert_true(rig_count(fixture.rig, uring_stale_completions) > 0);
	close_engine(&fixture);
	close(old);
	close(heir);
}

static void closing_the_engine_ends_its_connections_at_once(void **state)
{
	struct fixture fixture = { .rig = *state };
	char reply[64];
	int client;

	open_engine(&fixture);
	client = admit_client(&fixture, "hello");
	end_turn(&fixture);
	uring_engine.poll(fixture.engine);
	rig_turn(fixture.rig, 0); /* the reply is queued, and a receive is pending */
	close_engine(&fixture);
	assert_int_equal(read(client, reply, sizeof(reply)), strlen("hello"));
	assert_int_equal(read(client, reply, sizeof(reply)), 0);
	close(client);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_late_buffer_is_recycled_unread),
		rig_test(closing_the_engine_ends_its_connections_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
