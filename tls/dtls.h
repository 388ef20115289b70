/* DTLS for dtls:// listeners: a layer between a worker's datagrams and its services. It lies above
 * sockets and bypasses alike, so a switch means nothing to it.
 *
 * Threading: the control thread makes these calls, while no worker runs.
 */
#pragma once

#include "core/hub.h"

struct dtls;

/* Gives every shard its layer, which uses whatever credentials the shard has at each handshake.
 * With no dtls:// listener it does nothing, and gives NULL. */
int dtls_open(struct hub *hub, struct dtls **opened, struct error *error);
/* Before the hub is freed. Sends nothing. Harmless on NULL. */
void dtls_close(struct dtls *dtls);
