#include "proto/datagram/delivery.h"

#include "core/latest.h"

/* A latest message that nothing has replaced for this long is sent again, reliably, so that a
 * member ends up with it whatever was lost. State that changes faster is never sent twice. */
#define SETTLE_NS (100 * NS_PER_MS)

static uint64_t now_of(const struct peer *peer)
{
	return peer->session.shard->now_ns;
}

static struct latest *latest_of(struct list *node)
{
	return container_of(node, struct latest, node);
}

static size_t loose_capacity(const struct peer *peer)
{
	return (size_t)peer->link.setup.datagram_bytes - WIRE_LOOSE_HEAD_BYTES;
}

static bool fits_loosely(const struct peer *peer, const struct latest *latest)
{
	return latest->block->len <= loose_capacity(peer);
}

/* Fills one LOOSE packet with the messages from `node` on, and returns the first that is left. */
static struct list *pack_latest(struct peer *peer, struct list *node, struct writer *out)
{
	for (struct list *next; node != &peer->session.latest; node = next) {
		struct latest *latest = latest_of(node);

		next = node->next;
		if (!fits_loosely(peer, latest))
			continue;
		if (out->len + latest->block->len > out->capacity)
			break;
		writer_put(out, bytes_of(latest->block->data, latest->block->len));
		latest->sent_ns = now_of(peer);
		list_move_to_end(&peer->unsettled, node);
	}
	return node;
}

/* Returns whether the pace left some unsent. */
static bool send_latest(struct peer *peer)
{
	struct list *node = peer->session.latest.next;

	while (node != &peer->session.latest && link_can_send_loose(&peer->link, now_of(peer))) {
		uint8_t frames[WIRE_DATAGRAM_MAX];
		struct writer out = writer_over(frames, loose_capacity(peer));

		node = pack_latest(peer, node, &out);
		if (out.len)
			link_send_loose(&peer->link, writer_bytes(&out), now_of(peer));
	}
	return node != &peer->session.latest;
}

static uint64_t settle_due_ns(const struct peer *peer)
{
	const struct latest *oldest = list_first(&peer->unsettled, struct latest, node);

	return oldest ? oldest->sent_ns + SETTLE_NS : NEVER;
}

static void queue_reliably(struct peer *peer, struct latest *latest)
{
	latest_queue(&peer->session, latest);
	peer->latest_ahead = peer->session.output.unsent;
}

/* Queues the latest messages that have settled, or that no LOOSE packet holds. Once queued they
 * cannot be replaced, so none is until those before it have left: a slow member then has at most
 * one for each room in its backlog. */
static void queue_latest(struct peer *peer)
{
	struct session *session = &peer->session;

	if (peer->latest_ahead)
		return;
	while (session->state == SESSION_OPEN && settle_due_ns(peer) <= now_of(peer))
		queue_reliably(peer, latest_of(peer->unsettled.next));
	list_for_each (node, &session->latest) {
		if (!fits_loosely(peer, latest_of(node)))
			queue_reliably(peer, latest_of(node));
		if (session->state != SESSION_OPEN)
			return;
	}
}

/* How many bytes at the front of `frames` are whole frames that fit in `room`. */
static size_t measure_run(struct peer *peer, struct bytes frames, size_t room)
{
	struct cursor in = cursor_over(bytes_of(frames.data, MIN(frames.len, room)));
	size_t offered = in.rest.len, run = 0;
	struct wire_frame frame;

	while (wire_take_frame(&in, &frame)) {
		if (frame.type == WIRE_TOO_LARGE)
			shard_count(peer->session.shard, datagram_too_large_notices, 1);
		run = offered - in.rest.len;
	}
	return run;
}

/* Shared frames are made for datagram.size, so a client that asked for less can meet a message
 * that even an empty packet does not hold. Returns the length of its frame. */
static size_t put_notice_instead(struct peer *peer, struct bytes frames, struct writer *out)
{
	struct cursor in = cursor_over(frames);
	struct wire_frame message = { 0 };

	wire_take_frame(&in, &message);
	wire_put_number(out, WIRE_TOO_LARGE, (uint32_t)message.body.len);
	shard_count(peer->session.shard, datagram_too_large_notices, 1);
	return frames.len - in.rest.len;
}

/* Moves whole frames from the session's output into one packet. */
static void pack_output(struct peer *peer, struct writer *out)
{
	struct session *session = &peer->session;

	while (session->output.unsent) {
		struct bytes front = output_front(&session->output);
		size_t taken = measure_run(peer, front, out->capacity - out->len);

		if (taken)
			writer_put(out, bytes_of(front.data, taken));
		else if (!out->len)
			taken = put_notice_instead(peer, front, out);
		else
			return;
		output_consume(session, taken);
		peer->latest_ahead -= MIN(peer->latest_ahead, taken);
	}
}

static void send_output(struct peer *peer)
{
	queue_latest(peer);
	while (peer->session.output.unsent && link_can_send(&peer->link, now_of(peer))) {
		uint8_t frames[WIRE_DATAGRAM_MAX];
		struct writer out = writer_over(frames, link_capacity(&peer->link));

		pack_output(peer, &out);
		if (!link_send(&peer->link, writer_bytes(&out), now_of(peer))) {
			session_close(&peer->session, CLOSE_MEMORY);
			return;
		}
		if (!peer->session.output.unsent)
			queue_latest(peer);
	}
}

/* Repairs go first, since all that follows waits for them at the other end. Loose packets go last:
 * the pace runs ahead of the window, so some of it is always left for them, while they could use
 * all of it. */
uint64_t delivery_send(struct peer *peer)
{
	struct link *link = &peer->link;
	uint64_t due_ns;
	bool latest_waits;

	link_repair(link, now_of(peer));
	send_output(peer);
	latest_waits = send_latest(peer);
	link_flush(link);

	due_ns = link_deadline_ns(link, peer->session.output.unsent > 0);
	if (latest_waits)
		due_ns = MIN(due_ns, link->congestion.pace_ns);
	return peer->latest_ahead ? due_ns : MIN(due_ns, settle_due_ns(peer));
}
