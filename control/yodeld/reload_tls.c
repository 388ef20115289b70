/* New credentials for the handshakes to come. Loading the configuration has already checked them,
 * and a connection keeps those that it began with. */
#include "control/yodeld/daemon.h"
#include "control/yodeld/reload_parts.h"

static bool same_certificates(const STACK_OF(X509) *a, const STACK_OF(X509) *b)
{
	for (int i = 0; i < MIN(sk_X509_num(a), sk_X509_num(b)); i++)
		if (X509_cmp(sk_X509_value(a, i), sk_X509_value(b, i)) != 0)
			return false;
	return sk_X509_num(a) == sk_X509_num(b);
}

static void note_new_files(struct reload *reload, const struct tls_credentials *before,
			   const struct tls_credentials *after)
{
	if (X509_cmp(before->certificate, after->certificate) != 0 ||
	    !same_certificates(before->intermediates, after->intermediates))
		reload_note_applied(reload, "tls.cert");
	if (EVP_PKEY_eq(before->key, after->key) != 1)
		reload_note_applied(reload, "tls.key");
	if (!same_certificates(before->client_authorities, after->client_authorities))
		reload_note_applied(reload, "tls.client_ca");
}

static void adopt_credentials(struct shard *shard, void *credentials)
{
	tls_credentials_adopt(shard, credentials);
}

static void commit_credentials(struct reload *reload, UNUSED void *prepared)
{
	struct tls_credentials *credentials = reload->after->credentials;

	/* A client of a listener that has just been removed may still be shaking hands. */
	if (!credentials)
		return;
	if (reload->before->credentials)
		note_new_files(reload, reload->before->credentials, credentials);
	workers_call(reload->daemon->workers, adopt_credentials, credentials);
}

const struct reload_part reload_tls = { .commit = commit_credentials };
