/* The watches that other nodes have on this one's rooms. */
#include "cluster/presence_parts.h"
#include "core/mirror.h"

#define WATCHERS_MAX 4000000

struct watcher {
	struct table_node node; /* by its room's hash */
	struct list in_peer;
	struct peer_node *peer;
	uint64_t id;
	uint16_t name_len;
	uint8_t name[];
};

static uint64_t hash_of(const struct presence_state *state, struct bytes room)
{
	return hub_hash_in(state->hub, SPACE_ROOMS, room);
}

/* A large room is copied out whole, so that nothing is sent while its lock is held. */
static bool send_roster(struct presence_state *state, struct peer_node *peer, struct item watch)
{
	struct writer out = writer_over(state->scratch, sizeof(state->scratch));
	struct item joined = { .kind = ITEM_JOINED, .id = watch.id };
	void *larger = NULL;

	while (mirror_roll_members(state->hub, SPACE_ROOMS, watch.entry.text, UINT32_MAX, &out) &&
	       !writer_fits(&out)) {
		heap_free(state->heap, larger);
		larger = heap_alloc(state->heap, 2 * out.len);
		if (!larger)
			return false;
		out = writer_over(larger, 2 * out.len);
	}
	for (struct cursor roll = cursor_over(writer_bytes(&out)); roll_take(&roll, &joined.entry);)
		peer_send(state, peer, joined);
	heap_free(state->heap, larger);
	return true;
}

static bool remember(struct presence_state *state, struct peer_node *peer, struct item item)
{
	struct bytes room = item.entry.text;
	uint64_t hash = hash_of(state, room);
	struct watcher *watcher = state->watchers.count < WATCHERS_MAX
					  ? heap_alloc(state->heap, sizeof(*watcher) + room.len)
					  : NULL;

	if (!watcher)
		return false;
	*watcher = (struct watcher){ .peer = peer, .id = item.id, .name_len = (uint16_t)room.len };
	bytes_copy(watcher->name, room);
	list_append(&peer->watchers, &watcher->in_peer);
	table_insert(&state->watchers, state->heap, &watcher->node, hash);
	state->hub->uplink->watches[hash % WATCH_SLOTS]++;
	return true;
}

bool watchers_add(struct presence_state *state, struct peer_node *peer, struct item item)
{
	if (!watchers_remove(state, peer, item))
		return false;
	if (!remember(state, peer, item) || !send_roster(state, peer, item)) {
		state->dropped++;
		peer_note_loss(peer);
	}
	return true;
}

static void forget(struct presence_state *state, struct watcher *watcher)
{
	state->hub->uplink->watches[watcher->node.hash % WATCH_SLOTS]--;
	table_remove(&state->watchers, state->heap, &watcher->node);
	list_remove(&watcher->in_peer);
	heap_free(state->heap, watcher);
}

static bool is_on(const struct watcher *watcher, struct bytes room)
{
	return bytes_equal(bytes_of(watcher->name, watcher->name_len), room);
}

bool watchers_remove(struct presence_state *state, struct peer_node *peer, struct item item)
{
	uint64_t hash = hash_of(state, item.entry.text);

	table_for_each (node, &state->watchers, hash) {
		struct watcher *watcher = container_of(node, struct watcher, node);

		if (watcher->peer == peer && is_on(watcher, item.entry.text)) {
			forget(state, watcher);
			break;
		}
	}
	return is_room_name(item.entry.text);
}

void watchers_forget(struct presence_state *state, struct peer_node *peer)
{
	list_for_each (node, &peer->watchers)
		forget(state, container_of(node, struct watcher, in_peer));
}

void watchers_report(struct presence_state *state, struct errand *errand)
{
	struct batch *notice = errand->batch;
	uint64_t hash = hash_of(state, batch_room(notice));
	struct item item = {
		.kind = notice->kind == BATCH_JOINED ? ITEM_JOINED : ITEM_LEFT,
		.entry = { notice->sender_id, notice->vouched ? ROLL_VOUCHED : 0,
			   batch_sender(notice) },
	};

	table_for_each (node, &state->watchers, hash) {
		const struct watcher *watcher = container_of(node, struct watcher, node);

		item.id = watcher->id;
		if (is_on(watcher, batch_room(notice)))
			peer_send(state, watcher->peer, item);
	}
	batch_release(notice, state->heap);
	heap_free(state->heap, errand);
	state->hub->uplink->reports_out--;
}
