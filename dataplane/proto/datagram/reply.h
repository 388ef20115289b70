/* Packets that the server sends outside a link. Anyone can draw one by forging an address, so all
 * of them pass here, and none is larger than the datagram that it answers. */
#pragma once

#include "core/datagram.h"
#include "proto/datagram/wire_session.h"

struct asker {
	struct shard *shard;
	const struct flow *flow;
	const struct wire_id *id;
	size_t budget; /* the most bytes that a reply may have */
};

/* A reply that is over the budget is not sent. */
void reply(const struct asker *asker, enum wire_type type, struct bytes body);
void reply_welcome(const struct asker *asker, const struct wire_welcome *welcome);
/* Leaves the text out if only the rest fits. */
void reply_close(const struct asker *asker, struct wire_close close);
