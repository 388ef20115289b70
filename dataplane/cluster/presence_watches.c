/* The rooms that this node watches, and the members that its peers have there. */
#include "cluster/presence_parts.h"
#include "core/mirror.h"
#include "core/relay.h"

#define MEMBERS_MAX 4000000
/* While the relay has this much to take, a join waits for the next roster. A leave never has to, as
 * there are no more of those than members. */
#define NEWS_BYTES_MAX (256 * MIB)

struct watch {
	struct table_node by_name, by_id;
	struct list in_watches;
	uint64_t id; /* never reused, so that what was sent for an earlier watch is passed over */
	struct mirror mirror;
	struct bytes room;
	uint8_t name[];
};

struct mirrored {
	struct remote_member member;
	struct table_node node;
	struct list in_peer;
	struct watch *watch;
	const struct peer_node *peer;
	uint8_t name[];
};

static struct watch *find_by_name(struct presence_state *state, struct bytes room)
{
	uint64_t hash = hub_hash(state->hub, room);

	table_for_each (node, &state->watches_by_name, hash)
		if (bytes_equal(container_of(node, struct watch, by_name)->room, room))
			return container_of(node, struct watch, by_name);
	return NULL;
}

static struct watch *find_by_id(struct presence_state *state, uint64_t id)
{
	struct table_node *node = table_match(table_chain(&state->watches_by_id, id), id);

	return node ? container_of(node, struct watch, by_id) : NULL;
}

static struct item item_for(const struct watch *watch, enum item_kind kind)
{
	return (struct item){ .kind = kind, .id = watch->id, .entry.text = watch->room };
}

/* Reviewing two for each new one keeps their number in step with that of the rooms. */
void watches_add(struct presence_state *state, struct bytes room)
{
	struct watch *watch;

	if (find_by_name(state, room))
		return;
	watches_review(state, 2);
	watch = heap_alloc(state->heap, sizeof(*watch) + room.len);
	if (!watch) {
		state->dropped++;
		return;
	}
	*watch = (struct watch){ .id = ++state->last_id, .room = bytes_of(watch->name, room.len) };
	bytes_copy(watch->name, room);
	list_init(&watch->mirror.members);
	list_append(&state->watches, &watch->in_watches);
	table_insert(&state->watches_by_name, state->heap, &watch->by_name,
		     hub_hash(state->hub, room));
	table_insert(&state->watches_by_id, state->heap, &watch->by_id, watch->id);
	peers_send(state, item_for(watch, ITEM_WATCH));
}

void watches_attach(struct presence_state *state, struct bytes room)
{
	struct watch *watch = find_by_name(state, room);

	if (watch)
		mirror_attach(state->hub, room, &watch->mirror);
}

void watches_tell(struct presence_state *state, struct peer_node *peer)
{
	list_for_each (node, &state->watches)
		peer_send(state, peer,
			  item_for(container_of(node, struct watch, in_watches), ITEM_WATCH));
}

static void post_notice(struct presence_state *state, const struct mirrored *mirrored,
			enum batch_kind kind, enum presence needed)
{
	const struct roll_entry *entry = &mirrored->member.entry;
	struct batch *notice = batch_new(state->heap, mirrored->watch->room, entry->text, 0);
	struct news *news = notice ? heap_alloc(state->heap, sizeof(*news)) : NULL;

	if (!news) {
		heap_free(state->heap, notice);
		state->dropped++;
		return;
	}
	notice->kind = (uint8_t)kind;
	notice->sender_id = entry->number;
	notice->vouched = entry->flags & ROLL_VOUCHED;
	notice->is_remote = true;
	*news = (struct news){ .letter.kind = LETTER_NEWS,
			       .batch = notice,
			       .cost = (uint32_t)(heap_size_of(notice) + heap_size_of(news)),
			       .presence = needed };
	state->hub->uplink->news_bytes += news->cost;
	state->outlet->post(state->outlet, RELAY_WORKER, &news->letter);
}

static void change(struct presence_state *state, struct mirrored *mirrored, enum batch_kind kind)
{
	struct watch *watch = mirrored->watch;
	enum presence needed = mirror_change(state->hub, watch->room, &watch->mirror,
					     &mirrored->member, kind == BATCH_JOINED);

	if (needed)
		post_notice(state, mirrored, kind, needed);
}

static void drop_member(struct presence_state *state, struct mirrored *mirrored)
{
	change(state, mirrored, BATCH_LEFT);
	table_remove(&state->members, state->heap, &mirrored->node);
	list_remove(&mirrored->in_peer);
	heap_free(state->heap, mirrored);
}

void watches_drop_members(struct presence_state *state, struct list *members)
{
	list_for_each (node, members)
		drop_member(state, container_of(node, struct mirrored, in_peer));
}

static uint64_t member_hash(const struct presence_state *state, const struct peer_node *peer,
			    struct item item)
{
	const uint64_t key[] = { peer->id, item.id, item.entry.number };

	return hub_hash(state->hub, bytes_of(key, sizeof(key)));
}

static struct mirrored *find_member(struct presence_state *state, const struct peer_node *peer,
				    struct item item)
{
	uint64_t hash = member_hash(state, peer, item);

	table_for_each (node, &state->members, hash) {
		struct mirrored *mirrored = container_of(node, struct mirrored, node);

		if (mirrored->peer == peer && mirrored->watch->id == item.id &&
		    mirrored->member.entry.number == item.entry.number)
			return mirrored;
	}
	return NULL;
}

static void add_member(struct presence_state *state, struct peer_node *peer, struct watch *watch,
		       struct item item)
{
	struct mirrored *mirrored = NULL;

	if (state->members.count < MEMBERS_MAX && state->hub->uplink->news_bytes < NEWS_BYTES_MAX)
		mirrored = heap_alloc(state->heap, sizeof(*mirrored) + item.entry.text.len);
	if (!mirrored) {
		state->dropped++;
		peer->needs_restart = true;
		return;
	}
	*mirrored = (struct mirrored){ .member.entry = item.entry, .watch = watch, .peer = peer };
	mirrored->member.entry.text.data = mirrored->name;
	bytes_copy(mirrored->name, item.entry.text);
	list_append(&peer->members, &mirrored->in_peer);
	table_insert(&state->members, state->heap, &mirrored->node, member_hash(state, peer, item));
	change(state, mirrored, BATCH_JOINED);
}

/* Only what differs from the mirror makes a notice, so a repeated roster makes none. */
bool watches_take_change(struct presence_state *state, struct peer_node *peer, struct item item)
{
	struct watch *watch = find_by_id(state, item.id);
	struct mirrored *known = find_member(state, peer, item);

	if (!name_is_valid(item.entry.text))
		return false;
	if (known && item.kind == ITEM_JOINED && known->member.entry.flags == item.entry.flags &&
	    bytes_equal(known->member.entry.text, item.entry.text)) {
		list_move_to_end(&peer->members, &known->in_peer);
		return true;
	}
	if (known)
		drop_member(state, known);
	if (watch && item.kind == ITEM_JOINED)
		add_member(state, peer, watch, item);
	return true;
}

static void end_watch(struct presence_state *state, struct watch *watch)
{
	peers_send(state, item_for(watch, ITEM_UNWATCH));
	list_for_each (node, &watch->mirror.members)
		drop_member(state, container_of(node, struct mirrored, member.in_mirror));
	table_remove(&state->watches_by_name, state->heap, &watch->by_name);
	table_remove(&state->watches_by_id, state->heap, &watch->by_id);
	list_remove(&watch->in_watches);
	heap_free(state->heap, watch);
}

void watches_review(struct presence_state *state, uint32_t count)
{
	for (count = MIN(count, state->watches_by_id.count); count; count--) {
		struct watch *watch = container_of(state->watches.next, struct watch, in_watches);

		list_move_to_end(&state->watches, &watch->in_watches);
		if (mirror_detach(state->hub, watch->room))
			end_watch(state, watch);
	}
}
