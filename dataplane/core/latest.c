#include "core/latest.h"

#include "core/shard.h"

void latest_drop(struct session *session, struct latest *latest)
{
	if (latest->block)
		block_let_go(session, latest->block);
	latest->block = NULL;
	latest->sent_ns = 0;
	list_remove(&latest->node);
}

void latest_replace(struct session *session, struct latest *latest, struct block *block)
{
	if (latest->block && !latest->sent_ns) {
		/* It keeps its place in the queue, or a busy room would never get its turn. */
		block_let_go(session, latest->block);
		shard_count(session->shard, messages_superseded, 1);
	} else {
		latest_drop(session, latest);
		list_append(&session->latest, &latest->node);
	}
	latest->block = block_hold(session, block);
	session_mark_dirty(session);
}

void latest_queue(struct session *session, struct latest *latest)
{
	session_share(session, latest->block);
	latest_drop(session, latest);
}
