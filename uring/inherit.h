/* The listening sockets that an earlier yodeld has handed to this one. Whoever opens a listener
 * looks here first, and finds them by their own addresses.
 *
 * Threading: only the control thread calls these.
 */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

/* Takes the socket. Those of one address must come in the order in which they were bound. */
void inherit_add(int fd);
/* Gives away the first of this type and address, or -1. */
int inherit_take(int type, const void *address, socklen_t len);
/* Closes those that nobody took, and says whether there were any. */
bool inherit_discard(void);

/* A socket that is closed resets the clients in its queue. So while a port's sockets may yet be
 * closed, all its new traffic is funnelled to the first, which stays. These act on the port, in
 * every process, and do nothing to a socket that does not share one. */
void inherit_funnel(int fd);
void inherit_unfunnel(int fd);
