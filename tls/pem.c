#include "tls/pem.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "base/saved_text.h"

#define FILE_BYTES_MAX (4 * MIB)

BIO *pem_open_text(struct bytes text)
{
	BIO *copy = BIO_new(BIO_s_mem());

	while (copy && text.len) {
		struct bytes line = saved_text_take_line(&text);

		if (BIO_write(copy, line.data, (int)line.len) < 0 || BIO_puts(copy, "\n") < 0) {
			BIO_free(copy);
			return NULL;
		}
	}
	return copy;
}

static int read_text(BIO *file, size_t size, BIO **text, struct error *error)
{
	uint8_t *data = OPENSSL_malloc(size + 1);
	size_t len = 0;
	int status;

	if (!data)
		return error_set(error, -ENOMEM, "out of memory");
	BIO_read_ex(file, data, size, &len);
	status = saved_text_check(bytes_of(data, len), error);
	if (status == 0 && !(*text = pem_open_text(bytes_of(data, len))))
		status = error_set(error, -ENOMEM, "out of memory");
	OPENSSL_clear_free(data, size + 1);
	return status;
}

/* A FIFO or a device could keep the control thread for ever. */
int pem_open_file(const char *path, BIO **text, struct error *error)
{
	struct stat status;
	bool exists = stat(path, &status) == 0;
	BIO *file;
	int result;

	if (exists && (!S_ISREG(status.st_mode) || (uint64_t)status.st_size > FILE_BYTES_MAX))
		return error_set(error, -EINVAL,
				 "%.200s is not a regular file of at most 4M; name one that is",
				 path);
	file = exists ? BIO_new_file(path, "re") : NULL;
	if (!file)
		return error_set(error, -EIO, "%.200s: %s; name a file that yodeld may read", path,
				 strerror(errno));
	result = read_text(file, (size_t)status.st_size, text, error);
	BIO_free(file);
	return result ? error_set(error, result, "%.200s: %s", path, error->text) : 0;
}

static int refuse_passphrase(UNUSED char *passphrase, UNUSED int size, UNUSED int is_writing,
			     void *was_asked)
{
	*(bool *)was_asked = true;
	return -1;
}

/* Returns whether it came to the end of the file, rather than to damage. */
static bool read_all(BIO *file, STACK_OF(X509) *certificates)
{
	bool is_encrypted = false;
	X509 *certificate;

	ERR_clear_error();
	while ((certificate = PEM_read_bio_X509_AUX(file, NULL, refuse_passphrase, &is_encrypted)))
		if (!sk_X509_push(certificates, certificate)) {
			X509_free(certificate);
			return false;
		}
	return ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
}

int pem_read_certificates(const char *path, STACK_OF(X509) **certificates, struct error *error)
{
	STACK_OF(X509) *found;
	BIO *file;
	int status = pem_open_file(path, &file, error);

	if (status)
		return status;
	found = sk_X509_new_null();
	if (!read_all(file, found))
		status = error_set(error, -EINVAL,
				   "%.200s: certificate %d is damaged or cut short; copy the file "
				   "again",
				   path, sk_X509_num(found) + 1);
	else if (sk_X509_num(found) <= 0)
		status = error_set(error, -EINVAL,
				   "%.200s holds no certificate; name a PEM file, with 'BEGIN "
				   "CERTIFICATE' in it",
				   path);
	BIO_free(file);
	if (status)
		sk_X509_pop_free(found, X509_free);
	else
		*certificates = found;
	return status;
}

int pem_read_key(const char *path, EVP_PKEY **key, struct error *error)
{
	bool is_encrypted = false;
	BIO *file;
	int status = pem_open_file(path, &file, error);

	if (status)
		return status;
	*key = PEM_read_bio_PrivateKey(file, NULL, refuse_passphrase, &is_encrypted);
	BIO_free(file);
	if (*key)
		return 0;
	if (is_encrypted)
		return error_set(
			error, -EINVAL,
			"%.200s is encrypted, and yodeld asks for no passphrase; decrypt it "
			"with 'openssl pkey'",
			path);
	return error_set(
		error, -EINVAL,
		"%.200s holds no whole private key; name a PEM file, with 'PRIVATE KEY' in "
		"it",
		path);
}
