/* kTLS: handing each direction of an established link to the kernel, for good.
 *
 * A kernel before 6.14 cannot change a key, so what a TLS 1.3 client sends stays with OpenSSL,
 * which can follow its KeyUpdates. Unlike the rest of a link, these make calls on its socket, `fd`,
 * none of which waits.
 *
 * Threading: as for the link, but for tls_kernel_prepare().
 */
#pragma once

#include <openssl/sha.h>
#include <openssl/types.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct tls_credentials;
struct tls_link;

enum tls_kernel_use {
	TLS_KERNEL_AUTO,
	TLS_KERNEL_ON,
	TLS_KERNEL_OFF,
};

enum tls_place {
	TLS_IN_USER_SPACE,
	TLS_BOUND_FOR_KERNEL,
	TLS_IN_KERNEL,
};

struct tls_direction {
	enum tls_place place;
	uint64_t sequence; /* of OpenSSL's next record */
};

/* A link's part. It begins zeroed. */
struct tls_offload {
	struct tls_direction sending, receiving;
	uint64_t bytes_under_key; /* that the kernel has sealed */
	uint8_t alert[2]; /* due after the last output, if its level is not 0 */
	uint8_t secret_len, secret[SHA384_DIGEST_LENGTH]; /* TLS 1.3's, until the hand-over */
};

/* For control, as it loads them: finds what the kernel can do, which may load modules. */
int tls_kernel_prepare(struct tls_credentials *credentials, enum tls_kernel_use use,
		       struct error *error);

/* For an engine. */

/* Hands sending over if that is due. No send may be in flight. From then on, the engine sends the
 * stream's own output and files. */
void tls_kernel_take_sending(struct tls_link *link, int fd);
void tls_kernel_sent(struct tls_link *link, size_t count);
/* Sends the alert that ends a closing stream, if it is due. False if the socket has no room. */
bool tls_kernel_send_alert(struct tls_link *link, int fd);

/* Whether receiving can be handed over, as soon as no receive is in flight. From then on, what
 * arrives is the stream's own input. */
bool tls_kernel_wants_receiving(const struct tls_link *link);
void tls_kernel_take_receiving(struct tls_link *link, int fd);
/* For a receive that failed with `-errno`. Returns whether the connection can go on. */
bool tls_kernel_recover(struct tls_link *link, int fd, int failure);

/* For the link. */

/* At the handshake's end. */
void offload_plan(struct tls_link *link);
/* Whether the client has asked for a new key, which the kernel cannot give. */
bool offload_owes_new_key(const struct tls_link *link);
/* Closes in good order, since the key may not be used any longer. */
void offload_retire(struct tls_link *link);
/* Has the kernel send these two bytes, after the last output. */
void offload_queue_alert(struct tls_link *link, const uint8_t *alert);
void offload_wipe(struct tls_link *link);
