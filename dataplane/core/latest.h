/* Delivery of the latest only: a member holds one framed message, which a newer one replaces.
 *
 * An unsent one is on its session's `latest` list. The transport either queues it as ordinary
 * output, or sends the block by itself, sets `sent_ns`, and moves the node to a list of its own.
 * The core takes it off that list again when a newer message comes or the member leaves.
 */
#pragma once

#include "core/session.h"

struct latest {
	struct list node;
	struct block *block;
	uint64_t sent_ns; /* 0 while unsent */
};

/* Takes a reference on `block`. */
void latest_replace(struct session *session, struct latest *latest, struct block *block);
/* Moves the message into the session's output. */
void latest_queue(struct session *session, struct latest *latest);
void latest_drop(struct session *session, struct latest *latest);
