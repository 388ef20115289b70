/* libFuzzer's entry points. One program holds every target, and FUZZ_TARGET picks one. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

static const struct {
	const char *name;
	fuzz_target *run;
} targets[] = {
	{ "line", fuzz_line },		 { "resp", fuzz_resp },
	{ "http", fuzz_http },		 { "admin", fuzz_admin },
	{ "websocket", fuzz_websocket }, { "websocket-json", fuzz_websocket_json },
	{ "proxy", fuzz_proxy },	 { "datagram", fuzz_datagram },
	{ "client", fuzz_client },	 { "frame", fuzz_frame },
	{ "control", fuzz_control },	 { "config", fuzz_config },
	{ "values", fuzz_values },	 { "record", fuzz_record },
	{ "presence", fuzz_presence },	 { "snapshot", fuzz_snapshot },
	{ "static", fuzz_static },	 { "token", fuzz_token },
	{ "scanners", fuzz_scanners },	 { "dtls", fuzz_dtls },
};

static fuzz_target *chosen;

int fuzzer_start(int *argc, char ***argv) __asm__("LLVMFuzzerInitialize");
int fuzzer_try(const uint8_t *data, size_t len) __asm__("LLVMFuzzerTestOneInput");
const char *asan_options(void) __asm__("__asan_default_options");

/* A huge allocation fails, as it may in production, and its caller has to cope. The quarantine
 * holds what several inputs free; a larger one only costs page faults. */
__attribute__((visibility("default"))) const char *asan_options(void)
{
	return "max_allocation_size_mb=32:allocator_may_return_null=1:quarantine_size_mb=16";
}

int fuzzer_start(int *argc UNUSED, char ***argv UNUSED)
{
	const char *name = getenv("FUZZ_TARGET");

	/* Outside a test, cmocka would otherwise exit without saying what failed. */
	setenv("CMOCKA_TEST_ABORT", "1", true);
	for (size_t i = 0; name && i < ARRAY_SIZE(targets); i++)
		if (strcmp(name, targets[i].name) == 0)
			chosen = targets[i].run;
	if (chosen)
		return 0;
	fputs("set FUZZ_TARGET to one of:", stderr);
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
		fprintf(stderr, " %s", targets[i].name);
	fputs("\n", stderr);
	exit(EXIT_USAGE);
}

int fuzzer_try(const uint8_t *data, size_t len)
{
	chosen(bytes_of(data, len));
	return 0;
}
