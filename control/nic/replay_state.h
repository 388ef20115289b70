/* What the two halves of a replay share. */
#pragma once

#include "control/nic/replay.h"

struct replay {
	struct netlink *netlink;
	const struct snapshot *snapshot;
	unsigned link_count;
	struct {
		unsigned old, new;
	} indexes[STACK_LINKS_MAX];
	union netlink_request request;
	int result;
	struct error *error;
};

/* The index that a link of the snapshot has now. Any other link keeps its own. */
unsigned replay_index(const struct replay *replay, unsigned old);
/* Notes that something could not be set up. */
void replay_fail(struct replay *replay, int result, const char *format, ...) PRINTF_LIKE(3, 4);

/* Sets up the snapshot's first link on `ifindex`, and the VLANs above it. */
void replay_links(struct replay *replay, unsigned ifindex);
