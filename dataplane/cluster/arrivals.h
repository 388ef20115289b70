/* Messages on their way from libnats's thread to a desk. */
#pragma once

#include <nats/nats.h>

#include "core/inbox.h"

struct arrival {
	struct letter letter;
	natsMsg *message;
	uint64_t came_ns;
	size_t cost;
};

/* Zeroed, it is empty. */
struct arrivals {
	struct inbox inbox;
	struct letter_queue taken; /* the desk's */
	_Atomic uint64_t bytes, count;
};

/* Takes the message. Returns false if it was dropped, because too many are waiting. */
bool arrivals_add(struct arrivals *arrivals, natsMsg *message);
/* The callback for the follower's subscriptions, whose closure is the cluster. */
void arrivals_receive(natsConnection *nats, natsSubscription *subscription, natsMsg *message,
		      void *closure);

/* The oldest, or NULL. It stays until arrivals_drop_first(). */
struct arrival *arrivals_first(struct arrivals *arrivals);
void arrivals_drop_first(struct arrivals *arrivals);
void arrivals_drop_all(struct arrivals *arrivals);
