/* The rooms and patterns that the caller is in, from one session to the next. */
#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "client/parts.h"

#define JOIN_FLAGS ((uint64_t)(YODEL_JOIN_PATTERN | YODEL_JOIN_SKIP_OWN | YODEL_JOIN_PRESENCE))

_Static_assert((int)YODEL_AFTER_POSITION == WIRE_AFTER_POSITION &&
		       (int)YODEL_AFTER_LAST_VALUE == WIRE_AFTER_LAST_VALUE &&
		       (int)YODEL_DELIVERY_ALL == WIRE_DELIVERY_ALL &&
		       (int)YODEL_DELIVERY_LATEST == WIRE_DELIVERY_LATEST,
	       "the join options go on the wire as they are");

/* The tree's keys are the subscriptions' `terms.target`. */
static int compare_targets(const void *left, const void *right)
{
	const struct wire_target *a = left, *b = right;

	if ((a->flags ^ b->flags) & WIRE_FLAG_PATTERN)
		return a->flags & WIRE_FLAG_PATTERN ? 1 : -1;
	if (a->room.len != b->room.len)
		return a->room.len < b->room.len ? -1 : 1;
	return memcmp(a->room.data, b->room.data, a->room.len);
}

static struct subscription *look_up(struct client *client, struct bytes room, bool is_pattern)
{
	const struct wire_target key = { is_pattern ? WIRE_FLAG_PATTERN : 0, room };
	void **found = tfind(&key, &client->subscriptions_by_room, compare_targets);

	return found ? container_of(*found, struct subscription, terms.target) : NULL;
}

struct subscription *subscription_find(struct client *client, struct bytes room, bool is_pattern)
{
	struct subscription *subscription = look_up(client, room, is_pattern);

	return subscription && subscription->state != SUBSCRIPTION_UNSENT ? subscription : NULL;
}

static bool is_pattern(const struct subscription *subscription)
{
	return subscription->terms.target.flags & WIRE_FLAG_PATTERN;
}

static int check_options(const struct yodel_join_options *options)
{
	if (options->flags & ~JOIN_FLAGS || options->after > YODEL_AFTER_LAST_VALUE ||
	    options->delivery > YODEL_DELIVERY_LATEST)
		return -ENOTSUP;
	if (options->flags & YODEL_JOIN_PATTERN &&
	    (options->after || options->delivery == YODEL_DELIVERY_LATEST ||
	     options->flags & YODEL_JOIN_PRESENCE))
		return -EINVAL;
	return 0;
}

static struct subscription *subscription_new(struct bytes room,
					     const struct yodel_join_options *options)
{
	struct subscription *subscription = calloc(1, sizeof(*subscription) + room.len + 1);
	uint8_t pattern = options->flags & YODEL_JOIN_PATTERN ? WIRE_FLAG_PATTERN : 0;
	uint8_t skip_own = options->flags & YODEL_JOIN_SKIP_OWN ? WIRE_FLAG_SKIP_OWN : 0;

	if (!subscription)
		return NULL;
	bytes_copy(subscription->room, room);
	room = bytes_of(subscription->room, room.len);
	subscription->terms = (struct wire_join){
		.target = { pattern | skip_own, room },
		.delivery = (uint8_t)options->delivery,
		.notices = options->flags & YODEL_JOIN_PRESENCE ? WIRE_NOTICES_ALWAYS
								: WIRE_NOTICES_NONE,
		.after = (uint8_t)options->after,
		.position = position_from_public(options->position),
	};
	subscription->join.type = WIRE_JOIN;
	subscription->leave =
		(struct request){ .type = WIRE_LEAVE, .flags = pattern, .room = room };
	list_init(&subscription->leave.in_queue);
	return subscription;
}

int client_join(struct client *client, const char *room, const struct yodel_join_options *options)
{
	struct subscription *subscription;
	int failure = request_check(client, room);

	if (!failure)
		failure = check_options(options);
	if (failure)
		return failure;
	if (look_up(client, bytes_of_text(room), options->flags & YODEL_JOIN_PATTERN))
		return -EEXIST;
	subscription = subscription_new(bytes_of_text(room), options);
	if (!subscription || !tsearch(&subscription->terms.target, &client->subscriptions_by_room,
				      compare_targets)) {
		free(subscription);
		return -ENOMEM;
	}
	list_append(&client->subscriptions, &subscription->in_client);
	list_append(&client->unsent, &subscription->join.in_queue);
	return 0;
}

/* From here on the caller hears nothing of it, and may join the same room anew. */
static void disown(struct client *client, struct subscription *subscription)
{
	if (!subscription->is_leaving)
		tdelete(&subscription->terms.target, &client->subscriptions_by_room,
			compare_targets);
	subscription->is_leaving = true;
}

void subscription_free(struct client *client, struct subscription *subscription)
{
	disown(client, subscription);
	list_remove(&subscription->join.in_queue);
	list_remove(&subscription->leave.in_queue);
	list_remove(&subscription->in_client);
	if (client->origin.subscription == subscription)
		client->origin.subscription = NULL;
	free(subscription);
}

int client_leave(struct client *client, const char *room, uint64_t flags)
{
	struct subscription *subscription;
	int failure = request_check(client, room);

	if (failure)
		return failure;
	if (flags & ~(uint64_t)YODEL_JOIN_PATTERN)
		return -ENOTSUP;
	subscription = look_up(client, bytes_of_text(room), flags);
	if (!subscription)
		return -ENOENT;
	disown(client, subscription);
	if (subscription->state == SUBSCRIPTION_UNSENT)
		subscription_free(client, subscription);
	else
		list_append(&client->unsent, &subscription->leave.in_queue);
	return 0;
}

static struct yodel_event event_about(const struct subscription *subscription,
				      enum yodel_event_type type)
{
	return (struct yodel_event){
		.type = type,
		.flags = (is_pattern(subscription) ? YODEL_EVENT_PATTERN : 0) |
			 (subscription->is_latest ? YODEL_EVENT_LATEST : 0),
		.room = subscription->room,
	};
}

static void announce(struct client *client, struct subscription *subscription,
		     const struct wire_joined *joined)
{
	struct yodel_event event = event_about(subscription, YODEL_JOINED);
	struct yodel_event gap = event_about(subscription, YODEL_GAP);
	bool has_gap = joined->gap || (is_pattern(subscription) && subscription->was_joined);

	event.flags |= subscription->was_joined ? YODEL_EVENT_RESUMED : 0;
	event.count = joined->members;
	event.position = gap.position = position_to_public(joined->position);
	if (!subscription->is_leaving)
		client_emit(client, &event);
	if (!subscription->is_leaving && has_gap)
		client_emit(client, &gap);
}

void subscription_joined(struct client *client, struct subscription *subscription,
			 const struct wire_joined *joined)
{
	list_remove(&subscription->join.in_queue);
	subscription->state = SUBSCRIPTION_JOINED;
	subscription->is_latest = joined->delivery == WIRE_DELIVERY_LATEST;
	subscription->awaits_old_value =
		joined->gap && subscription->terms.after == WIRE_AFTER_LAST_VALUE;
	if (!is_pattern(subscription)) {
		subscription->terms.after = WIRE_AFTER_POSITION;
		subscription->terms.position = joined->position;
	}
	announce(client, subscription, joined);
	subscription->was_joined = true;
}

void subscription_refused(struct client *client, struct subscription *subscription,
			  const struct cause *cause)
{
	struct yodel_event event = event_about(subscription, YODEL_JOIN_REFUSED);

	list_remove(&subscription->join.in_queue);
	if (subscription->is_leaving)
		return; /* the answer to its leave will free it */
	disown(client, subscription);
	client_emit_cause(client, &event, cause);
	subscription_free(client, subscription);
}

void subscriptions_requeue(struct client *client)
{
	struct list *node = client->subscriptions.prev;

	/* From the last, since each goes in front of those before it. */
	while (node != &client->subscriptions) {
		struct subscription *subscription =
			container_of(node, struct subscription, in_client);

		node = node->prev;
		if (subscription->is_leaving) {
			subscription_free(client, subscription);
		} else if (subscription->state != SUBSCRIPTION_UNSENT) {
			subscription->state = SUBSCRIPTION_UNSENT;
			list_move_to_end(client->unsent.next, &subscription->join.in_queue);
		}
	}
}

void subscriptions_free(struct client *client)
{
	list_for_each (node, &client->subscriptions)
		subscription_free(client, container_of(node, struct subscription, in_client));
}
