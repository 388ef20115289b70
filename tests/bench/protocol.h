/* How a run talks to a server. A protocol moves payloads; the run decides when, and checks them.
 * To add one, fill in a `struct protocol` and list it in target.c. */
#pragma once

#include "base/bytes.h"
#include "tests/bench/ledger.h"
#include "tests/bench/plan.h"

/* One connection. A protocol embeds it at the start of its own state, which begins zeroed. */
struct connection {
	struct run *run;
	const struct plan *plan;
	const struct tape *tape; /* for a protocol with a dialect */
	struct raw *raw; /* for one with receive(); the flow is `index` */
	struct bench_ring *ring; /* for ring_echo */
	uint32_t index;
	bool sends, receives;

	/* The run's own. */
	struct connection *source; /* whose messages it receives */
	uint64_t expected; /* the next sequence from there, where order is promised */
	struct ledger ledger; /* of what it sends */
	uint64_t quota; /* its share of --count */
	uint64_t timer_ns;
	bool is_ready, is_watched;
};

struct protocol {
	enum workload workload;
	const char *schemes[3]; /* of the URLs that choose it */
	bool takes_path; /* after the URL's port */
	const struct dialect *dialect; /* on a stream */
	size_t connection_size;
	bool keeps_order;

	/* Each of these may be NULL if it would have nothing to do. */

	/* Connects, and calls connection_ready() now or later. On failure it calls
	 * connection_fail(). */
	void (*open)(struct connection *connection);
	/* Called for every connection that open() was, even if it failed. */
	void (*close)(struct connection *connection);
	/* Sends up to `count` messages, from sequence `first`, and returns how many it took. If
	 * that is fewer, it sees to it that process() is called once it can take more. */
	uint64_t (*send)(struct connection *connection, uint64_t first, uint64_t count);
	/* Only for raw frames, which the run reads: takes borrowed datagrams, already timed. */
	void (*receive)(struct connection *connection, const struct bytes *payloads,
			unsigned count);
	/* The descriptor is ready, a burst has been received, or the timer is due. */
	void (*process)(struct connection *connection);
};

extern const struct protocol stream_echo, ring_echo, datagram_echo, websocket_echo;
extern const struct protocol line_chat, datagram_chat, resp_fanout, websocket_fanout, nats_fanout;
extern const struct protocol raw_echo, raw_chat, raw_sink;
extern const struct protocol resp_publish, nats_publish;

/* What a protocol calls. */

/* Sets the epoll events, level-triggered, on which process() is called. */
void connection_watch(struct connection *connection, int fd, uint32_t events);
/* Has process() called after this long, or NEVER, in place of any earlier request. */
void connection_set_timer(struct connection *connection, uint64_t delay_ns);
/* It can send, and will get whatever is sent from now on. */
void connection_ready(struct connection *connection);
/* Writes a message of plan->size_bytes, for a protocol that has no tape. */
void connection_fill(const struct connection *connection, uint64_t sequence, uint8_t *payload);
/* The same for consecutive messages, at less cost. */
void connection_fill_train(const struct connection *connection, uint64_t first,
			   uint8_t *const *payloads, unsigned count);
/* Notes the time of arrival for what is about to be passed to those below. */
void connection_note_arrival(struct connection *connection);
/* Checks a message that connection_fill() should have made. */
void connection_received(struct connection *connection, struct bytes payload);
/* The same for several echoes, at less cost while they come in order. */
void connection_received_train(struct connection *connection, const struct bytes *payloads,
			       unsigned count);
/* Counts consecutive messages that were sent, and that a protocol with order has checked itself. */
void connection_received_run(struct connection *connection, uint64_t first, uint64_t count);
/* The server has acknowledged the next message that this connection sent. */
void connection_acknowledged(struct connection *connection);
/* Counts messages that the run did not send. */
void connection_received_unasked(struct connection *connection, unsigned count);
void connection_received_corrupt(struct connection *connection);
/* Ends the run. The first failure is the one reported. */
void connection_fail(struct connection *connection, const char *format, ...) PRINTF_LIKE(2, 3);
