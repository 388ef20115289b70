/* An OpenSSL client joined to a TLS link on the rig, with a wire that the test controls. */
#pragma once

#include "tests/unit/support/rig.h"
#include "tls/credentials.h"
#include "tls/link.h"

struct caller {
	struct stream stream;
	struct tls_link link;
	SSL *ssl;
	size_t window; /* how much more of the wire it will take */
	bool is_gone; /* the server has destroyed it */
};

/* Starts one worker, whose echo listener is secure, with a budget of two handshakes. */
void callers_start(struct rig *rig);
void callers_stop(struct rig *rig);
/* A whole turn, as an engine takes it. */
void callers_turn(struct rig *rig);

/* Connects, and writes its ClientHello for caller_transmit(). It lasts until callers_stop(). */
struct caller *caller_dial(struct rig *rig, int version);
struct caller *caller_connect(struct rig *rig, int version);
/* Gives the link up to `len` bytes of what the client has written, if the stream wants input. */
void caller_transmit(struct caller *caller, size_t len);
