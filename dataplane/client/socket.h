/* The one UDP socket of a handle, which carries datagrams to and from a state machine.
 *
 * It is never connected, so the kernel picks a source address for each datagram, and a session
 * follows the host from one network to another. For a dtls:// URL they go through a tunnel, and
 * each attempt to connect has an association of its own. */
#pragma once

#include "client/client.h"
#include "client/tunnel.h"

#define SOCKET_BURST 16

struct client_socket {
	int fd;
	int failure; /* an errno that the state machine has yet to hear of */
	bool has_more; /* the last read may have left datagrams behind */
	struct url server;
	struct url_address peer; /* where the last cookie came from */
	unsigned probes; /* how many were sent: each goes to the next of the server's addresses */
	unsigned refusals; /* errors in a row, with no datagram between them */
	struct tunnel tunnel;
	struct wire_id attempt; /* the nonce of the one that the tunnel serves */
	bool has_peer; /* one of the addresses has answered the tunnel */
	uint8_t datagrams[SOCKET_BURST][WIRE_DATAGRAM_MAX + DTLS_OVERHEAD_BYTES];
};

int client_socket_open(struct client_socket *socket, const char *url,
		       const struct yodel_options *options, struct error *error);
void client_socket_close(struct client_socket *socket);

/* Sends a HELLO. The address that answers is the one that the session then uses. */
void client_socket_probe(struct client_socket *socket, const struct client *client,
			 struct bytes hello);
/* A datagram that cannot be sent is lost. */
void client_socket_send(struct client_socket *socket, struct bytes head, struct bytes body);
/* Passes one burst of datagrams, and any error from the network, to `client`. */
void client_socket_receive(struct client_socket *socket, struct client *client);
