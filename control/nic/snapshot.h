/* A snapshot: how an interface and its VLANs are set up, in a form that can be laid on another.
 *
 * It keeps the kernel's own netlink messages, so it also carries attributes that this code has no
 * name for.
 */
#pragma once

#include <jansson.h>
#include <net/ethernet.h>

#include "control/nic/stack.h"

#define SNAPSHOT_MESSAGES_MAX 65536

/* Zeroed, it is empty. */
struct snapshot {
	/* The interface's link first; then VLANs, addresses, routes and fixed neighbours. */
	struct nlmsghdr **messages;
	unsigned count;
	json_t *sysctls; /* for each link's name, what sysctls_read() gave */
};

/* A failure leaves the snapshot empty. */
int snapshot_take(struct netlink *netlink, const struct stack *stack, struct snapshot *snapshot,
		  struct error *error);
/* Adds a copy of a message of `size` bytes. -EBADMSG if no snapshot could hold it there. */
int snapshot_add(struct snapshot *snapshot, const void *message, size_t size);
void snapshot_clear(struct snapshot *snapshot);

struct link_identity {
	uint8_t mac[ETH_ALEN];
	unsigned mtu;
	bool has_carrier;
};

/* Of a snapshot that is not empty. */
const char *snapshot_name(const struct snapshot *snapshot);
struct link_identity snapshot_identity(const struct snapshot *snapshot);
