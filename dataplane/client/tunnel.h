/* The client's end of DTLS: whom it trusts, and one association at a time. It has no socket.
 *
 * Threading: a tunnel belongs to one thread.
 */
#pragma once

#include "client/url.h"
#include "client/yodel.h"
#include "tls/dtls_pipe.h"

struct tunnel {
	struct dtls_pipe pipe; /* the owner sets send() */
	SSL_CTX *context; /* NULL unless the URL is dtls:// */
	char server_name[NI_MAXHOST];
	size_t datagram_bytes;
};

/* Reads the files that the options name. For any other URL than dtls://, it only checks that the
 * options ask for no protection. `tunnel` is zeroed. Returns 0, -EINVAL or -ENOMEM. */
int tunnel_init(struct tunnel *tunnel, const struct url *url, const struct yodel_options *options,
		struct error *error);
void tunnel_destroy(struct tunnel *tunnel);

/* Sends the hello of a new association, when there is none. */
enum dtls_step tunnel_begin(struct tunnel *tunnel);
/* Ends the association, if there is one, and tells the server. */
void tunnel_end(struct tunnel *tunnel);
bool tunnel_is_established(const struct tunnel *tunnel);

/* Right after a step that failed: puts the cause in words. Returns whether a certificate is at
 * fault, so that trying again is useless. */
bool tunnel_explain(const struct tunnel *tunnel, struct error *error);
