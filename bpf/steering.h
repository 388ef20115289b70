/* Loads the XDP program, and tells it what to steer.
 *
 * The program is attached through a link, so it goes when the process does, however that ends.
 *
 * Threading: one thread at a time, but another may change the endpoints, MAC and MTU meanwhile.
 */
#pragma once

#include <net/ethernet.h>

#include "base/address.h"
#include "base/error.h"
#include "bpf/steering_maps.h"

struct steering;
struct xdp_filter;

/* The program steers nothing until steering_start(), and with a NULL `filter` drops nothing.
 * `interface` is borrowed, for messages. */
int steering_load(const char *interface, const struct xdp_filter *filter,
		  struct steering **steering, struct error *error);
/* Natively if the driver can, else generically and with a warning. Never replaces a program.
 * If it succeeds, the program leaves any interface that it was on. */
int steering_attach(struct steering *steering, unsigned ifindex, struct error *error);
void steering_detach(struct steering *steering);
/* Accepts NULL. */
void steering_free(struct steering *steering);

/* What to steer, and the socket of each receive queue, which is forgotten
 * when it closes. `vlan` is the id in the frame's one 802.1Q tag, or 0 for a frame with none. */
int steering_add_endpoint(struct steering *steering, const struct endpoint *endpoint, uint16_t vlan,
			  struct error *error);
void steering_remove_endpoint(struct steering *steering, const struct endpoint *endpoint,
			      uint16_t vlan);
int steering_add_socket(struct steering *steering, unsigned queue, int xsk_fd, struct error *error);

/* Steers the frames that are sent to `mac` and fit `mtu`. Call it again to change them: a frame
 * that meets a half-written MAC goes to the kernel. */
void steering_start(struct steering *steering, const uint8_t mac[ETH_ALEN], unsigned mtu);
/* Forgets the endpoints. When this returns, every frame that was steered is in its socket. */
void steering_stop(struct steering *steering);

int steering_program_fd(const struct steering *steering);
bool steering_is_native(const struct steering *steering);
/* Whether the interface that it was attached to has been deleted, or has left this network. */
bool steering_has_lost_interface(const struct steering *steering);
struct steering_tally steering_tally(struct steering *steering);
