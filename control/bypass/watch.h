/* Keeps a bypass in step with the kernel. A thread hears of each change to links, addresses, rules,
 * routes and neighbours, publishes a new network to the workers, and updates what is steered.
 *
 * Threading: the control thread makes these calls. While a watch runs, it alone changes the
 * steering's endpoints, MAC and MTU.
 */
#pragma once

#include "control/bypass/interface.h"
#include "packet/network.h"

struct steering;
struct watch;

/* Reads the network for the first time, and fails if it would serve nothing. `mtu_max` is the
 * largest MTU that the bypass's queues carry. The listeners are borrowed. */
int watch_open(const struct interface *interface, unsigned mtu_max, struct listener_set listeners,
	       struct watch **watch, struct error *error);
/* For the ports. It lives as long as the watch. */
struct network_feed *watch_feed(struct watch *watch);

/* Starts the steering, unless that is NULL, and the thread. Attach the ports first. */
int watch_start(struct watch *watch, struct steering *steering, struct error *error);
/* Reads the network as it would be with these listeners, and holds the thread still. After a
 * success, watch_conclude() puts that in force or forgets it, and lets the thread go on. */
int watch_propose(struct watch *watch, struct listener_set listeners, struct error *error);
void watch_conclude(struct watch *watch, bool is_accepted);

/* Ends the thread, and then stops the steering. Accepts NULL, and a watch that never started. */
void watch_stop(struct watch *watch);
/* Detach the ports first. Accepts NULL. */
void watch_close(struct watch *watch);
