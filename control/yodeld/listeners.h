/* The daemon's listeners, each in a slot with its sockets. They start in the slots that the
 * configuration's have, and after a reload hub->open_listeners says which slots serve.
 *
 * Threading: only the control thread makes these calls. The workers read the slots, as
 * hub->listeners.
 * Ownership: a slot owns its texts, so it can outlast the configuration that it came from.
 */
#pragma once

#include "control/config/config.h"
#include "uring/listen.h"

struct listeners {
	struct listener slots[LISTENERS_MAX]; /* one that was never used has no URL */
	struct listen_sockets sockets[LISTENERS_MAX];
	int fds[WORKERS_MAX][LISTENERS_MAX]; /* the same descriptors, as each worker wants them */
};

/* `listeners` is zeroed, and needs listeners_close() even after a failure. */
int listeners_open(struct listeners *listeners, const struct config *config, struct error *error);
void listeners_close(struct listeners *listeners);

/* Copies a listener into a slot that nothing refers to. */
int listeners_fill(struct listeners *listeners, unsigned slot, const struct listener *model,
		   struct error *error);
/* Gives a filled slot sockets that are open already. */
void listeners_give_sockets(struct listeners *listeners, unsigned slot,
			    const struct listen_sockets *sockets);
/* Takes a slot's socket file, if it has one, from the permissions of one listener to another's. */
int listeners_change_file(const struct listeners *listeners, unsigned slot,
			  const struct listener *from, const struct listener *to,
			  struct error *error);

bool listeners_need_dtls(struct listener_set set);
