/* Certificates and keys from PEM files. These wait for the disk, so no worker calls them.
 *
 * Ownership: the caller frees what they give. An error begins with the path.
 */
#pragma once

#include <openssl/x509.h>

#include "base/bytes.h"
#include "base/error.h"

/* A copy with plain lines: OpenSSL passes over an indented block without a word. Reading it leaves
 * its bytes in place, and freeing it wipes them. NULL if memory is short. */
BIO *pem_open_text(struct bytes text);
/* The same, of a file. */
int pem_open_file(const char *path, BIO **text, struct error *error);

/* At least one, in the file's order. */
int pem_read_certificates(const char *path, STACK_OF(X509) **certificates, struct error *error);
/* Never asks for a passphrase. */
int pem_read_key(const char *path, EVP_PKEY **key, struct error *error);
