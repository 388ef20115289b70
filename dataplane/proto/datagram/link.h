/* A link: the reliable, ordered, congestion-controlled channel of one session, the same at both
 * ends. It carries runs of whole frames, does no I/O and reads no clock.
 *
 * Its owner takes turns like this, and takes the next by link_deadline_ns() at the latest:
 *
 *	for each packet that came:          link_receive()
 *	link_repair()
 *	while link_can_send() and more:     link_send()
 *	link_flush()
 *
 * Threading: a link belongs to one thread.
 * Ownership: it copies what it keeps, and an idle link holds no memory. A callback must not call
 * the link that it came from.
 */
#pragma once

#include "base/list.h"
#include "proto/datagram/congestion.h"
#include "proto/datagram/wire.h"

struct link;

enum link_event {
	LINK_REPAIRED, /* a packet was sent again because it was found lost */
	LINK_PROBED, /* a packet was sent because no acknowledgement came */
	LINK_PARITY_SENT,
	LINK_RECOVERED, /* a lost packet was rebuilt from parity */
	LINK_DROP_REPEATED, /* DATA that had come before */
	LINK_DROP_STALE, /* LOOSE that was no newer than another */
	LINK_DROP_WINDOW, /* DATA beyond the window, or an ack of what was never sent */
	LINK_DROP_UNHELD, /* DATA ahead of its turn that was oversized, or found no memory */
	LINK_EVENT_COUNT,
};

struct link_ops {
	/* Sends `head` and `body`, which are borrowed, as one datagram. */
	void (*send)(struct link *link, struct bytes head, struct bytes body);
	/* Takes whole frames, in order, and returns how many bytes of them it consumed. Leaving
	 * some pauses the link until link_resume(), which offers the rest again. */
	size_t (*deliver)(struct link *link, struct bytes frames);
	/* Takes the frames of a LOOSE packet that is newer than any before it. */
	void (*deliver_loose)(struct link *link, struct bytes frames);
	void *(*alloc)(struct link *link, size_t size); /* NULL when out of memory */
	void (*free)(struct link *link, void *memory);
	void (*count)(struct link *link, enum link_event event); /* optional */
};

struct link_setup {
	const struct link_ops *ops;
	struct wire_id id;
	bool is_server;
	uint8_t parity_group; /* as in WELCOME */
	uint16_t datagram_bytes; /* as in WELCOME */
};

struct link_sender {
	struct list flight; /* unacknowledged packets, in the order last sent */
	struct list lost; /* those that wait to be sent again */
	struct parity *parity; /* of the group being sent, or NULL */
	uint64_t quiet_since_ns; /* the last DATA, probe or progress */
	uint32_t next, acked; /* the next sequence, and the peer's cumulative ack */
	uint32_t next_loose;
	uint32_t transmissions; /* of DATA, repairs included */
	uint32_t arrived; /* the latest transmission that is known to have arrived */
	uint16_t in_flight;
	uint8_t probes; /* since the last progress */
	uint8_t earlier_probes; /* before that, since the round trip was last measured */
};

struct link_receiver {
	struct list held; /* packets that came but are not consumed, by sequence */
	struct parity *parity; /* of the group being received, or NULL */
	uint32_t next; /* the first sequence that is not consumed */
	uint32_t next_loose;
	bool paused;
	bool owes_ack;
};

struct link {
	struct link_setup setup;
	struct link_sender sender;
	struct link_receiver receiver;
	struct congestion congestion;
};

void link_init(struct link *link, const struct link_setup *setup);
/* Frees all that it holds. Harmless a second time. */
void link_release(struct link *link);

/* Takes DATA, ACK, PING, LOOSE or PARITY with the link's id, and ignores any other type. Returns
 * false if there was no memory for what deliver() left: the link is then broken. */
bool link_receive(struct link *link, const struct wire_packet *packet, uint64_t now_ns);
/* Offers deliver() what is held. */
void link_resume(struct link *link);

/* Sends again what was lost, and probes if acknowledgements are overdue. */
void link_repair(struct link *link, uint64_t now_ns);

/* Whether the windows and the pace allow one more packet. */
bool link_can_send(const struct link *link, uint64_t now_ns);
/* Sends 1 to link_capacity() bytes of whole frames. False if there is no memory to keep them. */
bool link_send(struct link *link, struct bytes frames, uint64_t now_ns);

/* The same for frames that are never repaired, and that only the pace holds back. */
bool link_can_send_loose(const struct link *link, uint64_t now_ns);
void link_send_loose(struct link *link, struct bytes frames, uint64_t now_ns);

/* Ends a burst: closes the parity group, and sends an ACK if one is owed. */
void link_flush(struct link *link);
/* Sends a keep-alive, which the peer answers with an ACK. */
void link_ping(struct link *link);
/* The peer has a new address: forgets what it knew of the path, and repairs all in flight. */
void link_change_path(struct link *link);

/* When the link needs its next turn if no packet comes, or NEVER. `has_more`: frames are waiting
 * for link_send(). Loose frames that wait are due at `congestion.pace_ns`. */
uint64_t link_deadline_ns(const struct link *link, bool has_more);

static inline size_t link_capacity(const struct link *link)
{
	return (size_t)link->setup.datagram_bytes - WIRE_DATA_HEAD_BYTES;
}

/* Whether the peer has consumed all that was sent. */
static inline bool link_is_settled(const struct link *link)
{
	return link->sender.acked == link->sender.next;
}
