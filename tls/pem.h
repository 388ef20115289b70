/* Certificates and keys from PEM files. These wait for the disk, so no worker calls them.
 *
 * Ownership: the caller frees what they give. An error begins with the path.
 */
#pragma once

#include <openssl/x509.h>

#include "base/error.h"

/* At least one, in the file's order. */
int pem_read_certificates(const char *path, STACK_OF(X509) **certificates, struct error *error);
/* Never asks for a passphrase. */
int pem_read_key(const char *path, EVP_PKEY **key, struct error *error);
