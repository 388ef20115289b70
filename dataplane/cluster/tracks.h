/* Tracks: the subjects that this node follows, and how far it has passed each on to the relay.
 *
 * A track is named by a subject's tail, the part after its area. A subject that a followed wildcard
 * covers has no subscription of its own, so that each record comes once.
 *
 * Threading: the follower's own.
 */
#pragma once

#include "cluster/link.h"

struct track {
	struct table_node node;
	struct list in_order; /* followed, retiring or remembered */
	natsSubscription *subscription;
	/* Of a room: no record up to this one is still owed. Of a wildcard: where it began. */
	uint64_t through;
	uint64_t due_ns; /* for its next check or, if it is retiring, to be unsubscribed */
	uint32_t follows; /* rooms and patterns; several patterns can have one wildcard */
	bool is_active; /* `through` has been set since it was last followed */
	bool is_wildcard;
	char tail[];
};

struct tracks {
	struct cluster *cluster;
	struct heap *heap;
	struct table by_tail, follows;
	struct list followed; /* the next to be checked comes first */
	struct list retiring; /* subscribed still, but followed no more */
	struct list remembered; /* rooms that a wildcard brought, least lately heard first */
	uint32_t wildcards; /* that are followed */
	uint64_t forgotten; /* the furthest that a remembered track had come when it was dropped */
	uint64_t regroup_ns; /* when to drop the subscriptions that a new wildcard covers */
};

void tracks_init(struct tracks *tracks, struct cluster *cluster, struct heap *heap);
void tracks_unsubscribe_all(struct tracks *tracks);

/* Subscribes, if need be. Harmless if the name is followed already. False if that failed. */
bool tracks_follow(struct tracks *tracks, enum space space, struct bytes name);
void tracks_unfollow(struct tracks *tracks, enum space space, struct bytes name);
/* For a name that is followed. */
struct track *tracks_of_name(const struct tracks *tracks, enum space space, struct bytes name);
/* Starts a followed track after the record `last`, unless something has been bringing it already.
 * Returns whether it is such a one, which may still be owed earlier records. */
bool tracks_activate(struct tracks *tracks, struct track *track, uint64_t last);

/* The track of a room's subject, up to date, or NULL if nobody wants its records. Returns false
 * when out of memory. */
bool tracks_find_wanted(struct tracks *tracks, const char *tail, struct track **track);

/* Nothing up to `last` is owed any more, and nothing after it has been passed on. */
void tracks_restart(struct tracks *tracks, uint64_t last);
/* Ends subscriptions that are due, and forgets rooms that have had nothing since `settled`. */
void tracks_tidy(struct tracks *tracks, uint64_t settled, uint64_t now_ns);
