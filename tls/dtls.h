/* DTLS for dtls:// listeners: a layer between a worker's datagrams and its services. It lies above
 * sockets and bypasses alike, so a switch means nothing to it.
 *
 * Threading: make these calls while no worker is in a turn.
 */
#pragma once

#include "core/hub.h"

struct dtls;
struct tls_credentials;

/* Gives every shard its layer, which uses whatever credentials the shard has at each handshake.
 * Those given here only prove that OpenSSL can serve it. `capacity` is the most that
 * limits.connections will ever be. */
int dtls_open(struct hub *hub, struct tls_credentials *credentials, uint32_t capacity,
	      struct dtls **opened, struct error *error);
/* Before the hub is freed. Sends nothing. Harmless on NULL. */
void dtls_close(struct dtls *dtls);
