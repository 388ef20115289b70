#include "cluster/login.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/saved_text.h"
#include "tls/pem.h"

/* Each ends the lines before and after a block of a .creds file. */
#define TOKEN_MARK "USER JWT--"
#define SEED_MARK "NKEY SEED--"

static struct bytes contents(BIO *text)
{
	char *data;
	long len = BIO_get_mem_data(text, &data);

	return bytes_of(data, (size_t)len);
}

/* Joins the lines between two that have the mark, since a mail program may have wrapped them. */
static bool find_block(struct bytes rest, const char *mark, char *block)
{
	char *end = NULL;

	while (rest.len) {
		struct bytes line = saved_text_take_line(&rest);
		bool has_mark = memmem(line.data, line.len, mark, strlen(mark));

		if (has_mark && end)
			return end > block;
		if (has_mark)
			end = block;
		else if (end)
			end = (char *)bytes_copy(end, line);
	}
	return false;
}

static void discard(char *secret)
{
	if (secret)
		explicit_bzero(secret, strlen(secret));
	free(secret);
}

/* Gives a text for discard(), or NULL with an error. */
static char *read_block(const char *path, const char *mark, struct error *error)
{
	char *block;
	BIO *text;

	if (pem_open_file(path, &text, error))
		return NULL;
	block = calloc(contents(text).len + 1, 1);
	if (!block) {
		error_format(error, "%.200s: out of memory", path);
	} else if (!find_block(contents(text), mark, block)) {
		error_format(
			error,
			"%.200s lacks a user's whole token or seed; expected a .creds file, as "
			"nsc writes",
			path);
		discard(block);
		block = NULL;
	}
	BIO_free(text);
	return block;
}

int login_check_credentials(const char *path, struct error *error)
{
	char *token = read_block(path, TOKEN_MARK, error);
	char *seed = token ? read_block(path, SEED_MARK, error) : NULL;
	int status = seed ? 0 : -EINVAL;

	discard(token);
	discard(seed);
	return status;
}

static int sign(const char *path, const char *nonce, unsigned char **signature, int *len,
		struct error *error)
{
	char *seed = read_block(path, SEED_MARK, error);
	int status = seed ? 0 : -EINVAL;

	if (seed && nats_Sign(seed, nonce, signature, len))
		status = error_set(error, -EINVAL,
				   "%.200s: the seed is damaged; copy the file again", path);
	discard(seed);
	return status;
}

/* libnats frees what this and the next give it. A failure's cause comes out at the next probe. */
static natsStatus on_token(char **token, UNUSED char **cause, void *path)
{
	*token = read_block(path, TOKEN_MARK, &(struct error){ "" });
	return *token ? NATS_OK : NATS_ERR;
}

static natsStatus on_nonce(UNUSED char **cause, unsigned char **signature, int *len,
			   const char *nonce, void *path)
{
	return sign(path, nonce, signature, len, &(struct error){ "" }) ? NATS_ERR : NATS_OK;
}

/* When it connects, libnats reports a file that it cannot use like a server that is away. */
static int load_credentials(natsOptions *nats, const char *path, struct error *error)
{
	unsigned char *signature = NULL;
	int len;
	int status = login_check_credentials(path, error)
			     ?: sign(path, "a trial", &signature, &len, error);

	free(signature);
	if (!status && natsOptions_SetUserCredentialsCallbacks(nats, on_token, (void *)path,
							       on_nonce, (void *)path))
		return error_set(error, -EINVAL, "libnats takes no credentials");
	return status;
}

/* A tidy copy in memory, with a path: from a text, libnats would drop a chain's intermediates. */
struct copy {
	int fd;
	char path[32];
};

static int copy_open(struct copy *copy, const char *path, struct error *error)
{
	BIO *text;
	int status = pem_open_file(path, &text, error);
	struct bytes tidy;

	if (status)
		return status;
	tidy = contents(text);
	copy->fd = memfd_create("pem", MFD_CLOEXEC);
	if (copy->fd < 0 || write(copy->fd, tidy.data, tidy.len) != (ssize_t)tidy.len)
		status = error_set(error, -EIO, "%.200s: cannot copy it to memory: %m", path);
	snprintf(copy->path, sizeof(copy->path), "/proc/self/fd/%d", copy->fd);
	BIO_free(text);
	return status;
}

static void copy_close(const struct copy *copy)
{
	if (copy->fd >= 0)
		close(copy->fd);
}

/* libnats names the copy, and then gives OpenSSL's reason. */
static int refuse_copy(struct error *error)
{
	const char *cause = strrchr(nats_GetLastError(NULL) ?: "", ':');

	return error_set(error, -EINVAL, "OpenSSL says%.200s", cause ?: " no");
}

static int load_issuers(natsOptions *nats, const char *path, struct error *error)
{
	struct copy ca = { .fd = -1 };
	int status = copy_open(&ca, path, error);

	if (!status && natsOptions_LoadCATrustedCertificates(nats, ca.path))
		status = refuse_copy(error);
	copy_close(&ca);
	return status;
}

static int load_identity(natsOptions *nats, const struct cluster_options *options,
			 struct error *error)
{
	struct copy cert = { .fd = -1 }, key = { .fd = -1 };
	int status = copy_open(&cert, options->cert, error) ?: copy_open(&key, options->key, error);

	if (!status && natsOptions_LoadCertificatesChain(nats, cert.path, key.path))
		status = refuse_copy(error);
	copy_close(&cert);
	copy_close(&key);
	return status;
}

int login_load(natsOptions *nats, const struct cluster_options *options, struct error *error)
{
	const char *keys;

	if (*options->ca && load_issuers(nats, options->ca, error))
		keys = "cluster.ca";
	else if (*options->cert && load_identity(nats, options, error))
		keys = "cluster.cert and cluster.key";
	else if (*options->credentials && load_credentials(nats, options->credentials, error))
		keys = "cluster.credentials";
	else
		return 0;
	return error_set(error, -EINVAL, "cannot use %s: %s", keys, error->text);
}
