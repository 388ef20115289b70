#include "cluster/tracks.h"

#include "base/clock.h"
#include "cluster/subject.h"

/* libnats drops what is on its way to a subscription that ends. So one is kept until that has long
 * come, and until any that takes over from it is in force. */
#define RETIREMENT_NS NS_PER_S
#define REMEMBERED_MAX 65536

struct follow {
	struct table_node node;
	struct track *track;
	size_t name_len;
	uint8_t name[];
};

void tracks_init(struct tracks *tracks, struct cluster *cluster, struct heap *heap)
{
	*tracks = (struct tracks){ .cluster = cluster, .heap = heap, .regroup_ns = NEVER };
	list_init(&tracks->followed);
	list_init(&tracks->retiring);
	list_init(&tracks->remembered);
}

static struct track *find(const struct tracks *tracks, struct bytes tail)
{
	uint64_t hash = hub_hash(tracks->cluster->hub, tail);

	table_for_each (node, &tracks->by_tail, hash) {
		struct track *track = container_of(node, struct track, node);

		if (bytes_equal(bytes_of_text(track->tail), tail))
			return track;
	}
	return NULL;
}

static struct track *find_or_make(struct tracks *tracks, const char *tail)
{
	struct bytes text = bytes_of_text(tail);
	struct track *track = find(tracks, text);

	if (track || !(track = heap_alloc(tracks->heap, sizeof(*track) + text.len + 1)))
		return track;
	*track = (struct track){ .is_wildcard = tail[text.len - 1] == '>' };
	memcpy(track->tail, tail, text.len + 1);
	list_append(&tracks->remembered, &track->in_order);
	table_insert(&tracks->by_tail, tracks->heap, &track->node,
		     hub_hash(tracks->cluster->hub, text));
	return track;
}

/* What the followed wildcards, other than itself, do for a subject. */
struct cover {
	bool is_subscribed;
	uint64_t since; /* of the earliest that is active, or NEVER */
};

static struct cover cover_of(const struct tracks *tracks, const char *tail)
{
	struct cover cover = { .since = NEVER };
	struct subject wildcard;

	for (const char *dot = strchr(tail, '.'); dot && tracks->wildcards && dot[1] != '>';
	     dot = strchr(dot + 1, '.')) {
		size_t len = (size_t)(dot + 1 - tail);
		const struct track *track;

		if (len >= sizeof(wildcard.text))
			break;
		memcpy(wildcard.text, tail, len);
		wildcard.text[len] = '>';
		track = find(tracks, bytes_of(wildcard.text, len + 1));
		if (!track || !track->follows)
			continue;
		cover.is_subscribed = true;
		if (track->is_active)
			cover.since = MIN(cover.since, track->through);
	}
	return cover;
}

static bool subscribe_unless_covered(struct tracks *tracks, struct track *track)
{
	struct cluster *cluster = tracks->cluster;
	struct subject subject;

	if (track->subscription || cover_of(tracks, track->tail).is_subscribed)
		return true;
	subject = subject_in(cluster->options, AREA_LIVE, track->tail);
	if (natsConnection_Subscribe(&track->subscription, cluster->nats, subject.text,
				     arrivals_receive, cluster) != NATS_OK)
		return false;
	cluster->subscriptions++;
	return true;
}

static void unsubscribe(const struct tracks *tracks, struct track *track)
{
	tracks->cluster->subscriptions -= track->subscription != NULL;
	natsSubscription_Destroy(track->subscription);
	track->subscription = NULL;
}

void tracks_unsubscribe_all(struct tracks *tracks)
{
	list_for_each (node, &tracks->followed)
		unsubscribe(tracks, container_of(node, struct track, in_order));
	list_for_each (node, &tracks->retiring)
		unsubscribe(tracks, container_of(node, struct track, in_order));
}

static struct follow *find_follow(const struct tracks *tracks, enum space space, struct bytes name)
{
	uint64_t hash = hub_hash_in(tracks->cluster->hub, space, name);

	table_for_each (node, &tracks->follows, hash) {
		struct follow *follow = container_of(node, struct follow, node);

		if (bytes_equal(bytes_of(follow->name, follow->name_len), name))
			return follow;
	}
	return NULL;
}

struct track *tracks_of_name(const struct tracks *tracks, enum space space, struct bytes name)
{
	return find_follow(tracks, space, name)->track;
}

static void add_follow(struct tracks *tracks, struct track *track)
{
	if (track->follows++)
		return;
	track->is_active = false;
	list_move_to_end(&tracks->followed, &track->in_order);
	if (track->is_wildcard) {
		tracks->wildcards++;
		tracks->regroup_ns = clock_now_ns() + RETIREMENT_NS;
	}
}

bool tracks_follow(struct tracks *tracks, enum space space, struct bytes name)
{
	const struct cluster_options *options = tracks->cluster->options;
	struct subject subject = subject_of(options, AREA_LIVE, space, name);
	struct follow *follow;
	struct track *track;

	if (find_follow(tracks, space, name))
		return true;
	track = find_or_make(tracks, subject_tail(subject.text));
	follow = track ? heap_alloc(tracks->heap, sizeof(*follow) + name.len) : NULL;
	if (!follow || !subscribe_unless_covered(tracks, track)) {
		heap_free(tracks->heap, follow);
		return false;
	}
	*follow = (struct follow){ .track = track, .name_len = name.len };
	bytes_copy(follow->name, name);
	table_insert(&tracks->follows, tracks->heap, &follow->node,
		     hub_hash_in(tracks->cluster->hub, space, name));
	add_follow(tracks, track);
	return true;
}

/* What a wildcard covered needs subscriptions again. One that fails is tried again at a regroup,
 * and the interruption has what it missed fetched. */
static void subscribe_uncovered(struct tracks *tracks)
{
	list_for_each (node, &tracks->followed) {
		if (subscribe_unless_covered(tracks, container_of(node, struct track, in_order)))
			continue;
		tracks->regroup_ns = clock_now_ns() + RETIREMENT_NS;
		tracks->cluster->interruptions++;
		return;
	}
}

void tracks_unfollow(struct tracks *tracks, enum space space, struct bytes name)
{
	struct follow *follow = find_follow(tracks, space, name);
	struct track *track = follow ? follow->track : NULL;

	if (!follow)
		return;
	table_remove(&tracks->follows, tracks->heap, &follow->node);
	heap_free(tracks->heap, follow);
	if (--track->follows)
		return;
	track->due_ns = clock_now_ns() + RETIREMENT_NS;
	list_move_to_end(&tracks->retiring, &track->in_order);
	if (track->is_wildcard) {
		tracks->wildcards--;
		subscribe_uncovered(tracks);
	}
}

/* What a room's track says may be from an earlier time that it was wanted. */
static void renew(const struct tracks *tracks, struct track *track, struct cover cover)
{
	track->through = MAX(MAX(track->through, cover.since), tracks->forgotten);
}

bool tracks_activate(struct tracks *tracks, struct track *track, uint64_t last)
{
	struct cover cover = cover_of(tracks, track->tail);

	if (track->is_active)
		return !track->is_wildcard;
	track->is_active = true;
	if (track->is_wildcard || cover.since == NEVER) {
		track->through = last;
		return false;
	}
	renew(tracks, track, cover);
	return true;
}

bool tracks_find_wanted(struct tracks *tracks, const char *tail, struct track **track)
{
	struct cover cover;

	*track = find(tracks, bytes_of_text(tail));
	if (*track && (*track)->follows && (*track)->is_active)
		return true;
	cover = cover_of(tracks, tail);
	if (cover.since == NEVER) {
		*track = NULL;
		return true;
	}
	*track = find_or_make(tracks, tail);
	if (!*track)
		return false;
	renew(tracks, *track, cover);
	if (!(*track)->follows && !(*track)->subscription)
		list_move_to_end(&tracks->remembered, &(*track)->in_order);
	return true;
}

void tracks_restart(struct tracks *tracks, uint64_t last)
{
	struct list *lists[] = { &tracks->followed, &tracks->retiring, &tracks->remembered };

	tracks->forgotten = 0;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		list_for_each (node, lists[i])
			container_of(node, struct track, in_order)->through = last;
}

static void regroup(struct tracks *tracks)
{
	tracks->regroup_ns = NEVER;
	subscribe_uncovered(tracks);
	list_for_each (node, &tracks->followed) {
		struct track *track = container_of(node, struct track, in_order);

		if (cover_of(tracks, track->tail).is_subscribed)
			unsubscribe(tracks, track);
	}
}

static void forget_oldest(struct tracks *tracks, uint64_t settled)
{
	struct track *track;

	while ((track = list_first(&tracks->remembered, struct track, in_order)) &&
	       (!tracks->wildcards ||
		(tracks->by_tail.count > tracks->follows.count + REMEMBERED_MAX &&
		 track->through <= settled))) {
		if (tracks->wildcards)
			tracks->forgotten = MAX(tracks->forgotten, track->through);
		list_remove(&track->in_order);
		table_remove(&tracks->by_tail, tracks->heap, &track->node);
		heap_free(tracks->heap, track);
	}
}

void tracks_tidy(struct tracks *tracks, uint64_t settled, uint64_t now_ns)
{
	struct track *track;

	while ((track = list_first(&tracks->retiring, struct track, in_order)) &&
	       track->due_ns <= now_ns) {
		unsubscribe(tracks, track);
		list_move_to_end(&tracks->remembered, &track->in_order);
	}
	if (now_ns >= tracks->regroup_ns)
		regroup(tracks);
	forget_oldest(tracks, settled);
}
