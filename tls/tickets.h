/* Session tickets. Their keys belong to the process, so a ticket holds on every worker and across
 * a reload. They are never written anywhere, and are replaced as they age, so that stealing them
 * opens only recent sessions.
 *
 * Threading: any thread. A lock is held for as long as it takes to copy or to make a key.
 */
#pragma once

#include <openssl/ssl.h>

/* Resumption is then by ticket alone: the server keeps nothing for a client that has gone. */
void tls_tickets_enable(SSL_CTX *context);
