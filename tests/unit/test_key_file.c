/* Files of keys, as people save them and at their limits. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "control/key_file.h"
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"
#include "tls/pem.h"

#define SECRET "A secret;with#marks, and Capitals"
#define PEM_START "-----BEGIN PUBLIC KEY-----"
#define PEM_FIRST "MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEloFepSnPhQgoNkYJipsEe0JWcWv2"
#define PEM_SECOND "eNkOAnMmpwYyJNAAa0P9ljoUjbY2300Hd0093wOn0PSsxNUCCKFNOgi4UQ=="
#define PEM_END "-----END PUBLIC KEY-----"
#define PEM(gap) PEM_START gap PEM_FIRST gap PEM_SECOND gap PEM_END

static struct keyring keyring;

/* Gives the error, which is empty if there was none. */
static const char *parse_bytes(struct bytes text)
{
	static struct error error;

	keyring.count = 0;
	return key_file_parse(text, &keyring, &error) ? error.text : "";
}

static const char *parse(const char *text)
{
	return parse_bytes(bytes_of_text(text));
}

static void files_as_people_save_them_give_the_same_keys(void **state UNUSED)
{
	static const char *const files[] = {
		SECRET "\r\n" PEM("\r\n") "\r\n",
		"\ufeff" SECRET "\n\ufeff" PEM("\n"),
		"# a note ; and more\n\n\t" SECRET " \n  # another\n" PEM(" \n"),
		"# a note\r" SECRET "\r" PEM("\r"),
		"  " SECRET "\n  " PEM("\n  "),
	};
	struct keyring clean;

	assert_string_equal(parse(SECRET "\n" PEM("\n") "\n"), "");
	assert_int_equal(keyring.keys[0].len, strlen(SECRET));
	clean = keyring;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		assert_string_equal(parse(files[i]), "");
		assert_int_equal(keyring.count, 2);
		assert_int_equal(keyring.keys[0].id, clean.keys[0].id);
		assert_int_equal(keyring.keys[1].id, clean.keys[1].id);
	}
}

static void what_could_be_misread_is_refused_with_the_cause(void **state UNUSED)
{
	static const char *const files[] = {
		SECRET " # until May",
		SECRET "\t; until May",
		"; a comment that is as long as any secret",
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_contains(parse(files[i]), "line 1: a # or ; beside a space");
	assert_contains(parse_bytes(bytes_of(u"\ufeff" SECRET, 2 * sizeof(SECRET))), "UTF-16");
}

static void a_secret_and_a_keyring_have_exact_limits(void **state UNUSED)
{
	char file[9 * sizeof(SECRET) + 1], *end = file;

	assert_contains(parse(probe_filler(31)), "shorter than 32 bytes");
	assert_string_equal(parse(probe_filler(32)), "");
	assert_string_equal(parse(probe_filler(2048)), "");
	assert_contains(parse(probe_filler(2049)), "at most 2048 bytes");
	for (unsigned count = 1; count <= 8; count++)
		end = stpcpy(end, SECRET "\n");
	assert_string_equal(parse(file), "");
	stpcpy(end, SECRET "\n");
	assert_contains(parse(file), "line 9: there are more than 8 keys");
}

static void a_file_has_an_exact_limit(void **state UNUSED)
{
	static struct key_text text;
	int fd = memfd_create("keys", 0);
	struct error error;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	assert_int_equal(ftruncate(fd, 32 * KIB), 0);
	assert_int_equal(key_file_read(path, &text, &error), 0);
	assert_int_equal(ftruncate(fd, 32 * KIB + 1), 0);
	assert_int_not_equal(key_file_read(path, &text, &error), 0);
	assert_contains(error.text, "larger than 32K");
	close(fd);
}

static void a_pem_file_for_tls_has_an_exact_limit(void **state UNUSED)
{
	int fd = memfd_create("pem", 0);
	struct error error;
	EVP_PKEY *key;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	for (unsigned i = 0; i < 4; i++)
		assert_int_equal(write(fd, probe_filler(MIB), MIB), MIB);
	assert_int_not_equal(pem_read_key(path, &key, &error), 0);
	assert_contains(error.text, "holds no whole private key");
	assert_int_equal(write(fd, "x", 1), 1);
	assert_int_not_equal(pem_read_key(path, &key, &error), 0);
	assert_contains(error.text, "at most 4M");
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_as_people_save_them_give_the_same_keys),
		cmocka_unit_test(what_could_be_misread_is_refused_with_the_cause),
		cmocka_unit_test(a_secret_and_a_keyring_have_exact_limits),
		cmocka_unit_test(a_file_has_an_exact_limit),
		cmocka_unit_test(a_pem_file_for_tls_has_an_exact_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
