#include "control/config/cluster.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "cluster/login.h"
#include "control/config/lists.h"
#include "control/config/text.h"
#include "core/settings.h"
#include "tls/pem.h"

#define WORD_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
#define URL_MAX 2048

static bool is_made_of(const char *text, const char *bytes, size_t longest)
{
	return *text && !text[strspn(text, bytes)] && strlen(text) <= longest;
}

static bool is_host_and_port(const char *text)
{
	size_t len = *text == '[' ? 1 + strspn(text + 1, "0123456789abcdefABCDEF:.")
				  : strspn(text, WORD_BYTES ".");
	uint64_t port;

	if (!len || (*text == '[' && text[len++] != ']'))
		return false;
	return !text[len] || (text[len] == ':' && units_parse_count(text + len + 1, &port) == 0 &&
			      port && port <= UINT16_MAX);
}

static int add_url(struct cluster_options *options, const char *url, struct error *error)
{
	bool is_tls = strncmp(url, "tls://", strlen("tls://")) == 0;
	bool has_scheme = is_tls || strncmp(url, "nats://", strlen("nats://")) == 0;

	if (options->url_count == CLUSTER_SERVERS_MAX)
		return error_set(error, -EINVAL,
				 "more than %d URLs; NATS tells of its other servers",
				 CLUSTER_SERVERS_MAX);
	if (strlen(url) > URL_MAX)
		return error_set(
			error, -EINVAL,
			"URL %u is longer than %d bytes; for a JWT, use cluster.credentials",
			options->url_count + 1, URL_MAX);
	if (!has_scheme || !is_host_and_port((strrchr(url, '@') ?: strchr(url, '/') + 1) + 1))
		return error_set(error, -EINVAL,
				 "URL %u is not like nats://HOST:4222, tls://HOST:4222 or "
				 "nats://USER:PASSWORD@HOST:4222, with no space or comma inside",
				 options->url_count + 1);
	if (options->url_count && !strchr(url, '@') != !strchr(options->urls[0], '@'))
		return error_set(error, -EINVAL, "only some URLs have a login; give it in each");
	options->needs_tls |= is_tls;
	options->urls[options->url_count++] = url;
	return 0;
}

static int resolve_urls(struct cluster_config *config, struct error *error)
{
	char *rest = config->urls = strdup(config->nats);

	if (!rest)
		return error_set(error, -ENOMEM, "out of memory");
	for (const char *url; (url = strsep(&rest, LIST_SEPARATORS));)
		if (*url && add_url(&config->options, url, error))
			return -EINVAL;
	return 0;
}

/* Only blanks part them, since a room's name may have a comma. */
static int resolve_globs(struct cluster_config *config, struct error *error)
{
	struct cluster_options *options = &config->options;
	const char *rest = config->rooms;

	options->globs = config->globs;
	for (size_t len; *(rest += strspn(rest, BLANKS)); rest += len) {
		len = strcspn(rest, BLANKS);
		if (options->glob_count == CLUSTER_GLOBS_MAX || len > ROOM_NAME_MAX)
			return error_set(error, -EINVAL,
					 "expected at most %d globs, of at most %d bytes each",
					 CLUSTER_GLOBS_MAX, ROOM_NAME_MAX);
		if (rest[len - 1] == ',')
			return error_set(error, -EINVAL,
					 "put spaces between globs, with no commas; for a name "
					 "that ends in one, write [,]");
		config->globs[options->glob_count++] = bytes_of(rest, len);
	}
	if (options->glob_count || !options->url_count)
		return 0;
	return error_set(error, -EINVAL, "no room would be shared; give a glob, such as *");
}

static int check_stream(struct cluster_config *config, struct error *error)
{
	if (is_made_of(config->options.stream, WORD_BYTES, CLUSTER_STREAM_MAX))
		return 0;
	return error_set(error, -EINVAL, "expected 1 to %d letters, digits, - and _",
			 CLUSTER_STREAM_MAX);
}

static int resolve_name(struct cluster_config *config, struct error *error)
{
	const char *name = config->options.name;

	if (*name && !is_made_of(name, WORD_BYTES ".", CLUSTER_NAME_MAX))
		return error_set(error, -EINVAL,
				 "expected at most %d letters, digits, dots, - and _",
				 CLUSTER_NAME_MAX);
	if (*name)
		return 0;
	gethostname(config->host, sizeof(config->host) - 1);
	config->host[strspn(config->host, WORD_BYTES ".")] = '\0';
	config->options.name = config->host;
	return 0;
}

static int check_retention(struct cluster_config *config, struct error *error)
{
	const struct cluster_options *options = &config->options;

	if (options->retention_ns >= options->wait_ns)
		return 0;
	return error_set(error, -EINVAL,
			 "%s is below cluster.wait, %s, so a retry could be stored twice; raise "
			 "it, or lower cluster.wait",
			 units_time_text(options->retention_ns).text,
			 units_time_text(options->wait_ns).text);
}

/* The link reads the files again; these catch a wrong one early, and under --check. */
static int check_credentials(struct cluster_config *config, struct error *error)
{
	const char *path = config->options.credentials;

	return *path ? login_check_credentials(path, error) : 0;
}

static int check_certificates(const char *path, struct error *error)
{
	STACK_OF(X509) *certificates = NULL;
	int status = *path ? pem_read_certificates(path, &certificates, error) : 0;

	sk_X509_pop_free(certificates, X509_free);
	return status;
}

static int check_ca(struct cluster_config *config, struct error *error)
{
	config->options.needs_tls |= *config->options.ca || *config->options.cert;
	return check_certificates(config->options.ca, error);
}

static int check_cert(struct cluster_config *config, struct error *error)
{
	if (!*config->options.cert != !*config->options.key)
		return error_set(error, -EINVAL,
				 "cluster.cert and cluster.key go together; set both");
	return check_certificates(config->options.cert, error);
}

static int check_key(struct cluster_config *config, struct error *error)
{
	EVP_PKEY *key = NULL;
	int status = *config->options.key ? pem_read_key(config->options.key, &key, error) : 0;

	EVP_PKEY_free(key);
	return status;
}

static const struct {
	const char *key;
	int (*resolve)(struct cluster_config *config, struct error *error);
} steps[] = {
	{ "nats", resolve_urls },
	{ "rooms", resolve_globs },
	{ "stream", check_stream },
	{ "name", resolve_name },
	{ "retention", check_retention },
	{ "credentials", check_credentials },
	{ "ca", check_ca },
	{ "cert", check_cert },
	{ "key", check_key },
};

int cluster_config_resolve(struct cluster_config *config, const char **key, struct error *error)
{
	int status = 0;

	for (size_t i = 0; status == 0 && i < ARRAY_SIZE(steps); i++) {
		*key = steps[i].key;
		status = steps[i].resolve(config, error);
	}
	return status;
}
