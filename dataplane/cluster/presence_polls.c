/* This node's questions. Each is out until every peer has answered it or died. */
#include "cluster/presence_parts.h"
#include "core/roster.h"

/* A join waits no longer for a slow peer, whose members then come as notices. */
#define WATCH_PATIENCE_NS (500 * NS_PER_MS)
/* Bounds the work that this node's clients can give the others, and the answers on their way. */
#define WEIGHT_MAX 16384

static const struct poll_form {
	enum item_kind question;
	uint32_t listed; /* members that each peer is asked to name */
	uint32_t weight;
	size_t roll_bytes; /* that are kept of all the answers together */
} forms[] = {
	[ERRAND_COUNT_MEMBERS] = { ITEM_ASK_MEMBERS, 0, 1, 0 },
	[ERRAND_LIST_MEMBERS] = { ITEM_ASK_MEMBERS, ROSTER_LISTED_MAX, 256,
				  (size_t)ROSTER_LISTED_MAX *(ROLL_ENTRY_HEAD_BYTES +
							      MEMBER_NAME_MAX) },
	[ERRAND_LIST_ROOMS] = { ITEM_ASK_ROOMS, 0, 4096, 4 * MIB - KIB },
	[ERRAND_WATCH] = { ITEM_ASK_MEMBERS, 0, 0, 0 },
};

struct poll {
	struct table_node node; /* whose hash is its id */
	struct list in_open;
	struct errand *errand;
	uint64_t awaited[PEERS_MAX / 64]; /* a bit for each peer's slot */
	unsigned awaited_count;
	uint64_t members;
	bool is_partial;
	struct writer roll; /* in `buffer` */
	uint8_t buffer[];
};

static bool awaits(const struct poll *poll, const struct peer_node *peer)
{
	return poll->awaited[peer->slot / 64] >> peer->slot % 64 & 1;
}

static void flip_awaited(struct poll *poll, const struct peer_node *peer)
{
	poll->awaited[peer->slot / 64] ^= UINT64_C(1) << peer->slot % 64;
}

static struct item question_of(const struct poll *poll)
{
	const struct errand *errand = poll->errand;
	const struct poll_form *form = &forms[errand->kind];
	uint8_t flags = errand->space == SPACE_CHANNELS ? ASK_OF_CHANNELS : 0;

	return (struct item){ form->question,
			      poll->node.hash,
			      { form->listed, flags, errand_name(errand) } };
}

static void send_home(struct presence_state *state, struct errand *errand, enum refusal refusal)
{
	if (errand->kind == ERRAND_WATCH)
		watches_attach(state, errand_name(errand));
	else
		errand->refusal = refusal;
	state->outlet->post(state->outlet, errand->home, &errand->letter);
}

static void close_poll(struct presence_state *state, struct poll *poll, enum refusal refusal)
{
	state->poll_weight -= forms[poll->errand->kind].weight;
	send_home(state, poll->errand, refusal);
	table_remove(&state->polls, state->heap, &poll->node);
	list_remove(&poll->in_open);
	heap_free(state->heap, poll);
}

static enum refusal fill_in(struct presence_state *state, const struct poll *poll)
{
	struct errand *errand = poll->errand;
	struct bytes roll = writer_bytes(&poll->roll), none = bytes_of(NULL, 0);
	bool is_of_rooms = errand->kind == ERRAND_LIST_ROOMS;

	errand->count = is_of_rooms ? poll->is_partial : (uint32_t)MIN(poll->members, INT32_MAX);
	if (!roll.len)
		return REFUSAL_NONE;
	if (is_of_rooms)
		errand->batch = answer_merge_rooms(state->heap, roll);
	else if ((errand->batch = batch_new(state->heap, none, none, roll.len)))
		bytes_copy(batch_body(errand->batch), roll);
	return errand->batch ? REFUSAL_NONE : REFUSAL_NO_MEMORY;
}

/* To a node that is cut off, all the others look dead. */
static void close_if_answered(struct presence_state *state, struct poll *poll)
{
	if (!poll->awaited_count)
		close_poll(state, poll,
			   peers_are_known(state) ? fill_in(state, poll) : REFUSAL_CLUSTER_DOWN);
}

static void add_answer(struct poll *poll, struct roll_entry answer)
{
	struct writer *out = &poll->roll;
	struct roll_entry entry;

	poll->members += answer.number;
	poll->is_partial |= answer.flags & ANSWER_IS_PARTIAL;
	for (struct cursor roll = cursor_over(answer.text); roll_take(&roll, &entry);) {
		if (out->len + ROLL_ENTRY_HEAD_BYTES + entry.text.len > out->capacity) {
			poll->is_partial = true;
			return;
		}
		roll_put(out, entry);
	}
}

static void open_poll(struct presence_state *state, struct errand *errand, struct list *open)
{
	const struct poll_form *form = &forms[errand->kind];
	struct poll *poll = heap_alloc(state->heap, sizeof(*poll) + form->roll_bytes);

	if (!poll) {
		send_home(state, errand, REFUSAL_NO_MEMORY);
		return;
	}
	*poll = (struct poll){ .errand = errand,
			       .awaited_count = state->peer_count,
			       .roll = writer_over(poll->buffer, form->roll_bytes) };
	table_insert(&state->polls, state->heap, &poll->node, ++state->last_id);
	list_append(open, &poll->in_open);
	state->poll_weight += form->weight;
	peers_for_each (peer, state) {
		flip_awaited(poll, peer);
		peer_send(state, peer, question_of(poll));
	}
	if (form->question == ITEM_ASK_ROOMS)
		add_answer(poll, answer_to(state, question_of(poll)));
	close_if_answered(state, poll);
}

/* A watch's poll only shows that the rosters have come, and never queues behind others. */
void polls_take_errand(struct presence_state *state, struct errand *errand)
{
	if (errand->kind != ERRAND_WATCH) {
		letter_queue_push(&state->unasked, &errand->letter);
		return;
	}
	watches_add(state, errand_name(errand));
	open_poll(state, errand, &state->open_watch_polls);
}

static void stop_awaiting(struct presence_state *state, struct poll *poll,
			  const struct peer_node *peer)
{
	flip_awaited(poll, peer);
	poll->awaited_count--;
	close_if_answered(state, poll);
}

/* After a loss, an answer says nothing of the mirrors. The restart asks again. */
bool polls_take_answer(struct presence_state *state, struct peer_node *peer, struct item item)
{
	struct table_node *node = table_match(table_chain(&state->polls, item.id), item.id);
	struct poll *poll = node ? container_of(node, struct poll, node) : NULL;

	if (!poll || !awaits(poll, peer) || peer->missed_some)
		return true;
	if (!answer_is_valid(question_of(poll).kind, item.entry))
		return false;
	add_answer(poll, item.entry);
	stop_awaiting(state, poll, peer);
	return true;
}

void polls_ask_again(struct presence_state *state, struct peer_node *peer)
{
	list_for_each (node, &state->open_polls) {
		const struct poll *poll = container_of(node, struct poll, in_open);

		if (awaits(poll, peer))
			peer_send(state, peer, question_of(poll));
	}
}

static void excuse_from(struct presence_state *state, struct list *open,
			const struct peer_node *peer)
{
	list_for_each (node, open)
		if (awaits(container_of(node, struct poll, in_open), peer))
			stop_awaiting(state, container_of(node, struct poll, in_open), peer);
}

void polls_excuse(struct presence_state *state, const struct peer_node *peer)
{
	excuse_from(state, &state->open_polls, peer);
	excuse_from(state, &state->open_watch_polls, peer);
}

static uint64_t close_late(struct presence_state *state, struct list *open, uint64_t patience_ns)
{
	list_for_each (node, open) {
		struct poll *poll = container_of(node, struct poll, in_open);

		if (state->now_ns < poll->errand->sent_ns + patience_ns)
			return poll->errand->sent_ns + patience_ns;
		close_poll(state, poll, REFUSAL_CLUSTER_DOWN);
	}
	return NEVER;
}

static uint64_t open_unasked(struct presence_state *state)
{
	struct errand *errand;

	while ((errand = errand_of(state->unasked.first))) {
		uint64_t due_ns = errand->sent_ns + state->wait_ns;
		bool is_late = state->now_ns >= due_ns;

		if (!is_late && (!peers_are_known(state) || state->poll_weight >= WEIGHT_MAX))
			return due_ns;
		letter_queue_pop(&state->unasked);
		if (is_late)
			send_home(state, errand, REFUSAL_CLUSTER_DOWN);
		else
			open_poll(state, errand, &state->open_polls);
	}
	return NEVER;
}

uint64_t polls_advance(struct presence_state *state)
{
	uint64_t unasked_ns = open_unasked(state);
	uint64_t polls_ns = close_late(state, &state->open_polls, state->wait_ns);
	uint64_t watches_ns =
		close_late(state, &state->open_watch_polls, MIN(WATCH_PATIENCE_NS, state->wait_ns));

	return MIN(unasked_ns, MIN(polls_ns, watches_ns));
}
