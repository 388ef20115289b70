/* An errand: one thing that a worker asks of the cluster's link, and the answer.
 *
 * Ownership: a worker makes it and frees it. While it is out, it belongs to a desk, which sends it
 * home once, within cluster.wait, with `refusal` set if it failed.
 */
#pragma once

#include "base/table.h"
#include "core/batch.h"
#include "core/refusal.h"
#include "core/uplink.h"

enum errand_kind {
	/* Stores `batch`, and gives the `position` of its first message. */
	ERRAND_STORE,
	/* Has the relay sent all that is stored from now on, and any that it still lacks. Gives the
	 * `position` that this is true up to, and goes home by way of the relay. */
	ERRAND_FOLLOW,
	/* Ends that. It has no answer, and the desk frees it. */
	ERRAND_UNFOLLOW,
	/* Gives `past`. */
	ERRAND_FETCH_PAST,
	/* Gives in `batch` the last value, with its position, or NULL. */
	ERRAND_GET_VALUE,
	/* Forgets the last value. Gives a `count` of 1 if there was one. */
	ERRAND_CLEAR_VALUE,
	/* Gives the `count` of members on the other nodes. */
	ERRAND_COUNT_MEMBERS,
	/* The same, with a roll (core/roll.h) of up to ROSTER_LISTED_MAX of them in `batch`. */
	ERRAND_LIST_MEMBERS,
	/* Gives in `batch` a roll of the shared rooms, on all nodes, that match the name as a glob.
	 * `count` is 1 if some were left out. */
	ERRAND_LIST_ROOMS,
	/* Gives the room a mirror (core/mirror.h). It does not fail. */
	ERRAND_WATCH,
	/* Passes on the notice in `batch` to the nodes that watch. The desk frees it. */
	ERRAND_REPORT,
};

/* The newest messages that follow `after`, up to the errand's `position`. */
struct errand_past {
	uint64_t after; /* the answer moves it to where `batches` are whole from */
	uint64_t messages, bytes, age_ns; /* it stops with the batch that passes any of these */
	struct list batches; /* by `in_room`, oldest first, each with a reference */
	bool is_all; /* nothing older is to be had */
};

struct errand {
	struct letter letter;
	enum errand_kind kind;
	enum space space;
	unsigned home; /* its worker */
	bool is_last_value; /* ERRAND_STORE: keep it as that too */
	uint64_t sent_ns;
	uint64_t session_id;

	enum refusal refusal;
	bool may_lag; /* ERRAND_FOLLOW: the link was following it already */
	uint32_t count;
	struct position position;
	struct batch *batch; /* with a reference, or NULL */
	uint64_t lifetime_ns; /* of a last value; 0 is for ever */
	uint64_t tried_sequence; /* the values desk's: what it may have replaced or deleted */
	struct errand_past past;

	/* The worker's own, at all times. */
	struct dossier *dossier; /* NULL once its session is gone */
	struct list in_dossier;
	struct table_node node;
	uint32_t tag, receivers, cost;
	bool is_out;
	bool pins_feed;
	bool is_void; /* it only waited for another, and is to be asked again */

	uint16_t name_len;
	uint8_t name[]; /* of a room, a channel or a pattern */
};

/* NULL when out of memory. */
struct errand *errand_new(struct shard *shard, enum errand_kind kind, enum space space,
			  struct bytes name);
/* With no room's lock held. */
void errand_free(struct shard *shard, struct errand *errand);

/* Posts it to its desk, which is woken at the end of the turn. */
void errand_send(struct shard *shard, struct errand *errand);
/* From any worker: passes an errand that is out on to its own. */
void errand_send_home(struct shard *shard, struct errand *errand);

static inline struct bytes errand_name(const struct errand *errand)
{
	return bytes_of(errand->name, errand->name_len);
}

static inline struct errand *errand_of(struct letter *letter)
{
	return letter ? container_of(letter, struct errand, letter) : NULL;
}
