/* The real core and services on a fake clock, with streams and datagrams that go nowhere.
 *
 * All its workers run on the calling thread, and only when it gives them a turn.
 */
#pragma once

#include "core/datagram.h"
#include "core/shard.h"
#include "core/stream.h"

/* The wall clock after rig_init(). */
#define RIG_START_WALL_S 1700000000
#define RIG_START_DATE "Tue, 14 Nov 2023 22:13:20 GMT"

enum rig_listener {
	RIG_ECHO_TCP,
	RIG_ECHO_UDP,
	RIG_CHAT_TCP,
	RIG_CHAT_UDP,
	RIG_RESP_TCP,
	RIG_HTTP_TCP,
	RIG_LISTENERS,
};

/* A connection, and the client at its far end. It can be looked at until rig_stop(). */
struct rig_stream {
	struct stream stream;
	struct shard *shard;
	size_t window; /* how much more the client will take: SIZE_MAX at first, 0 if stalled */
	bool lingers; /* the client does not hang up on a stream that has closed */
	bool is_gone; /* the server has destroyed it */
	char *received; /* with a zero after it */
	size_t received_len, taken_len;
};

struct rig {
	/* Between rig_init() and rig_start(), a test may change these. */
	struct settings settings;
	struct listener listeners[RIG_LISTENERS];
	struct hub_secrets secrets;
	const struct keyring *keyring;
	struct uplink *uplink;
	/* Gets each datagram that the server sends, borrowed. With NULL they are dropped. */
	void (*on_datagram)(struct rig *rig, const struct datagram *datagram);

	struct hub *hub;
	uint64_t now_ns;
	int64_t boot_wall_s; /* the wall clock when now_ns was 0; a test may step it at any time */
	struct outlet outlet;
	struct pool streams;
};

/* The daemon's default settings, with every listener open to all. */
void rig_init(struct rig *rig);
void rig_start(struct rig *rig, unsigned workers);
void rig_end_sessions(struct rig *rig);
/* Ends every session, and asserts that nothing is left in flight or charged to anyone. */
void rig_stop(struct rig *rig);

/* For cmocka: an initialised rig as a test's state, which is stopped afterwards. */
int rig_set_up(void **state);
int rig_tear_down(void **state);
#define rig_test(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)

/* A worker's shard, told the time. */
struct shard *rig_shard(struct rig *rig, unsigned worker);
bool rig_turn(struct rig *rig, unsigned worker);
/* Gives all the workers turns until none has anything to do. */
void rig_settle(struct rig *rig);
/* Moves the clock on, stopping to settle at every timer. */
void rig_advance(struct rig *rig, uint64_t ns);

/* Summed over the workers, as in rig_count(rig, closed_slow). */
uint64_t rig_counter(const struct rig *rig, enum counter counter);
#define rig_count(rig, name) rig_counter(rig, COUNTER_##name)

/* NULL at a limit on connections. These take no turn. */
struct rig_stream *rig_connect(struct rig *rig, unsigned worker, enum rig_listener listener,
			       bool is_local);
struct rig_stream *rig_connect_from(struct rig *rig, unsigned worker, enum rig_listener listener,
				    const char *ip);
void rig_set_window(struct rig_stream *stream, size_t window);
/* For a transport: hands the client bytes, whatever its window. */
void rig_receive(struct rig_stream *stream, struct bytes bytes);
/* What has arrived since the last call. It is valid until the next turn. */
const char *rig_take(struct rig_stream *stream);

/* Sends text, settles, and gives rig_take(). */
const char *rig_say(struct rig *rig, struct rig_stream *stream, const char *text);
