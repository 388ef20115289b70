#include "cluster/presence_parts.h"

/* Until its greeting comes back, a node repeats it this often. */
#define RETRY_NS (50 * NS_PER_MS)
/* A node that is cut off must know that before it takes its peers for dead, the first of which may
 * be a beat sooner than SILENCE_NS. */
#define ECHO_PATIENCE_NS (SILENCE_NS - BEAT_NS - BEAT_NS / 4)
/* How long the others get to answer the greeting of a node that has just arrived. */
#define SETTLE_NS (250 * NS_PER_MS)
#define REVIEWS_PER_BEAT 4096

/* With the pages that were never needed untouched, this costs a quiet peer little. */
#define PEER_BYTES MIB
_Static_assert(MESSAGE_BYTES + ANSWER_BYTES + 4 * KIB < PEER_BYTES, "any item fits");

/* These numbers are on the wire. */
enum message_kind {
	MESSAGE_HELLO = 1,
	MESSAGE_GOODBYE,
	MESSAGE_FIRST_ITEMS,
	MESSAGE_ITEMS,
};

#define HEADER_BYTES 18

void presence_init(struct presence_state *state, struct hub *hub, struct heap *heap,
		   struct presence_outlet *outlet, uint64_t wait_ns)
{
	memset(state, 0, offsetof(struct presence_state, scratch));
	state->hub = hub;
	state->heap = heap;
	state->outlet = outlet;
	state->wait_ns = wait_ns;
	list_init(&state->watches);
	list_init(&state->open_polls);
	list_init(&state->open_watch_polls);
}

static bool hears_itself(const struct presence_state *state)
{
	return state->echo_ns && state->now_ns < state->echo_ns + ECHO_PATIENCE_NS;
}

bool peers_are_known(const struct presence_state *state)
{
	return hears_itself(state) && state->now_ns >= state->settled_ns;
}

unsigned presence_live_nodes(const struct presence_state *state)
{
	return hears_itself(state) ? state->peer_count + 1 : 0;
}

static void put_header(const struct presence_state *state, uint8_t *at, enum message_kind kind,
		       uint64_t number)
{
	struct writer out = writer_over(at, HEADER_BYTES);

	writer_u8(&out, PRESENCE_VERSION);
	writer_u8(&out, (uint8_t)kind);
	writer_be64(&out, state->hub->uplink->node);
	writer_be64(&out, number);
}

static void broadcast(struct presence_state *state, enum message_kind kind)
{
	uint8_t message[HEADER_BYTES];

	put_header(state, message, kind, 0);
	state->outlet->send(state->outlet, EVERY_NODE, bytes_of(message, sizeof(message)));
}

static void flush(struct presence_state *state, struct peer_node *peer)
{
	put_header(state, peer->buffer, peer->is_opened ? MESSAGE_ITEMS : MESSAGE_FIRST_ITEMS,
		   ++peer->sent);
	peer->is_opened = true;
	state->outlet->send(state->outlet, peer->id, writer_bytes(&peer->out));
	peer->out.len = HEADER_BYTES;
}

void peer_send(struct presence_state *state, struct peer_node *peer, struct item item)
{
	writer_u8(&peer->out, (uint8_t)item.kind);
	writer_be64(&peer->out, item.id);
	roll_put(&peer->out, item.entry);
	if (peer->out.len >= MESSAGE_BYTES)
		flush(state, peer);
}

void peers_send(struct presence_state *state, struct item item)
{
	peers_for_each (peer, state)
		peer_send(state, peer, item);
}

void peer_note_loss(struct peer_node *peer)
{
	peer->needs_restart = peer->missed_some = true;
	peer->has_whole_watches = peer->has_whole_rosters = false;
}

/* At most once a beat, since it may be the size of a restart that causes the next loss. */
static void restart_if_due(struct presence_state *state, struct peer_node *peer)
{
	if (!peer->needs_restart || state->now_ns < peer->next_restart_ns)
		return;
	if (peer->missed_some) {
		peer_send(state, peer, (struct item){ .kind = ITEM_REPEAT });
		state->restarts++;
	}
	peer->needs_restart = peer->missed_some = false;
	peer->next_restart_ns = state->now_ns + BEAT_NS;
	peer_send(state, peer, (struct item){ .kind = ITEM_WATCHES_BEGIN });
	watches_tell(state, peer);
	peer_send(state, peer, (struct item){ .kind = ITEM_WATCHES_END });
	polls_ask_again(state, peer);
}

/* The peer may remember an earlier stream from this node. Its numbers went up slower than the
 * clock, so one that starts from the clock cannot be taken to continue it. */
static struct peer_node *add_peer(struct presence_state *state, uint64_t id)
{
	struct peer_node *peer =
		state->peer_count < PEERS_MAX ? heap_alloc(state->heap, PEER_BYTES) : NULL;

	if (!peer) {
		state->dropped++;
		return NULL;
	}
	*peer = (struct peer_node){ .id = id, .sent = state->now_ns, .needs_restart = true };
	peer->out = (struct writer){ peer->buffer, PEER_BYTES - sizeof(*peer), HEADER_BYTES };
	list_init(&peer->watchers);
	list_init(&peer->members);
	list_init(&peer->unconfirmed);
	while (state->peers[peer->slot])
		peer->slot++;
	state->peers[peer->slot] = peer;
	state->peer_count++;
	restart_if_due(state, peer);
	return peer;
}

static void remove_peer(struct presence_state *state, struct peer_node *peer)
{
	state->peers[peer->slot] = NULL;
	state->peer_count--;
	watchers_forget(state, peer);
	watches_drop_members(state, &peer->unconfirmed);
	watches_drop_members(state, &peer->members);
	polls_excuse(state, peer);
	heap_free(state->heap, peer);
}

static struct peer_node *find_peer(struct presence_state *state, uint64_t id)
{
	peers_for_each (peer, state)
		if (peer->id == id)
			return peer;
	return NULL;
}

/* Watches that follow a BEGIN replace all the earlier ones, and the rosters that they draw replace
 * all the earlier members. An END counts only if nothing was lost since its BEGIN. */
static void take_marker(struct presence_state *state, struct peer_node *peer, enum item_kind kind)
{
	if (kind == ITEM_REPEAT) {
		peer->needs_restart = true;
	} else if (kind == ITEM_WATCHES_BEGIN) {
		watchers_forget(state, peer);
		peer->has_whole_watches = true;
		peer_send(state, peer, (struct item){ .kind = ITEM_ROSTERS_BEGIN });
	} else if (kind == ITEM_WATCHES_END && peer->has_whole_watches) {
		peer_send(state, peer, (struct item){ .kind = ITEM_ROSTERS_END });
	} else if (kind == ITEM_ROSTERS_BEGIN) {
		list_move_after(&peer->unconfirmed, &peer->members, &peer->members);
		peer->has_whole_rosters = true;
	} else if (kind == ITEM_ROSTERS_END && peer->has_whole_rosters) {
		watches_drop_members(state, &peer->unconfirmed);
	}
}

static void take_errands(struct presence_state *state)
{
	struct inbox *inbox = &state->hub->uplink->desks[DESK_PRESENCE];
	struct letter *next;

	for (struct letter *letter = inbox_take_all(inbox); letter; letter = next) {
		next = letter->next;
		if (errand_of(letter)->kind == ERRAND_REPORT)
			watchers_report(state, errand_of(letter));
		else
			polls_take_errand(state, errand_of(letter));
	}
}

static bool take_question(struct presence_state *state, struct peer_node *peer, struct item item)
{
	if (item.entry.text.len > ROOM_NAME_MAX)
		return false;
	peer_send(state, peer, (struct item){ ITEM_ANSWER, item.id, answer_to(state, item) });
	return true;
}

/* A kind that a later release may add is passed over. */
static bool take_item(struct presence_state *state, struct peer_node *peer, struct item item)
{
	switch (item.kind) {
	case ITEM_WATCH:
		return watchers_add(state, peer, item);
	case ITEM_UNWATCH:
		return watchers_remove(state, peer, item);
	case ITEM_JOINED:
	case ITEM_LEFT:
		return watches_take_change(state, peer, item);
	case ITEM_ASK_MEMBERS:
	case ITEM_ASK_ROOMS:
		return take_question(state, peer, item);
	case ITEM_ANSWER:
		return polls_take_answer(state, peer, item);
	default:
		take_marker(state, peer, item.kind);
		return true;
	}
}

static void take_items(struct presence_state *state, struct peer_node *peer, struct cursor *in)
{
	while (in->rest.len) {
		struct item item = { .kind = cursor_u8(in) };

		item.id = cursor_be64(in);
		if (!roll_take(in, &item.entry) || !take_item(state, peer, item)) {
			state->malformed++;
			peer_note_loss(peer);
			return;
		}
	}
}

static void take_echo(struct presence_state *state)
{
	if (!hears_itself(state)) {
		state->settled_ns = state->now_ns + SETTLE_NS;
		state->next_beat_ns = state->now_ns + BEAT_NS;
	}
	state->echo_ns = state->now_ns;
}

static void take_from_peer(struct presence_state *state, uint64_t id, enum message_kind kind,
			   uint64_t number, struct cursor *in)
{
	struct peer_node *peer = find_peer(state, id);

	if (kind == MESSAGE_GOODBYE) {
		if (peer)
			remove_peer(state, peer);
	} else if (peer || (peer = add_peer(state, id))) {
		peer->heard_ns = state->now_ns;
		if (kind == MESSAGE_HELLO)
			return;
		if (peer->received ? number != peer->received + 1 : kind != MESSAGE_FIRST_ITEMS)
			peer_note_loss(peer);
		peer->received = number;
		take_items(state, peer, in);
	}
}

/* A change that a client saw confirmed before this message was sent is among the errands. */
void presence_receive(struct presence_state *state, struct bytes message, uint64_t now_ns)
{
	struct cursor in = cursor_over(message);
	uint8_t version = cursor_u8(&in), kind = cursor_u8(&in);
	uint64_t id = cursor_be64(&in), number = cursor_be64(&in);

	state->now_ns = now_ns;
	take_errands(state);
	if (in.ran_short || version != PRESENCE_VERSION || id == EVERY_NODE ||
	    kind < MESSAGE_HELLO || kind > MESSAGE_ITEMS)
		state->malformed++;
	else if (id == state->hub->uplink->node)
		take_echo(state);
	else
		take_from_peer(state, id, kind, number, &in);
}

/* Even an empty message has a number, which shows whether the one before it was lost. */
static void beat(struct presence_state *state)
{
	state->next_beat_ns = state->now_ns + (hears_itself(state) ? BEAT_NS : RETRY_NS);
	broadcast(state, MESSAGE_HELLO);
	if (!hears_itself(state))
		return;
	watches_review(state, REVIEWS_PER_BEAT);
	peers_for_each (peer, state)
		flush(state, peer);
}

/* A number that is skipped makes each peer ask for everything again. */
static void own_up_to_lost_reports(struct presence_state *state)
{
	if (!atomic_exchange(&state->hub->uplink->has_lost_reports, false))
		return;
	state->dropped++;
	peers_for_each (peer, state)
		peer->sent++;
}

uint64_t presence_advance(struct presence_state *state, uint64_t now_ns)
{
	uint64_t next_ns;

	state->now_ns = now_ns;
	take_errands(state);
	own_up_to_lost_reports(state);
	if (now_ns >= state->next_beat_ns)
		beat(state);
	peers_for_each (peer, state)
		if (now_ns >= peer->heard_ns + SILENCE_NS)
			remove_peer(state, peer);
	next_ns = polls_advance(state);
	next_ns = MIN(next_ns, state->next_beat_ns);
	peers_for_each (peer, state) {
		restart_if_due(state, peer);
		if (peer->out.len > HEADER_BYTES)
			flush(state, peer);
		next_ns = MIN(next_ns, peer->heard_ns + SILENCE_NS);
	}
	return now_ns < state->settled_ns ? MIN(next_ns, state->settled_ns) : next_ns;
}

void presence_stop(struct presence_state *state)
{
	take_errands(state);
	state->now_ns = NEVER;
	polls_advance(state);
	broadcast(state, MESSAGE_GOODBYE);
}
