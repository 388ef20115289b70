/* The real filter on the rig, with frames judged by the XDP program or by the software. */
#pragma once

#include "bpf/steering.h"
#include "control/filter.h"
#include "tests/unit/support/frames.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/unit.h"

#define TCP_PORT 9000 /* beside OUR_PORT for UDP, on both our addresses */
#define PROXIED_PORT 6380
#define TRUSTED_PROXY "203.0.113.9"

struct gate {
	struct rig rig;
	struct filter *filter;
	struct steering *program; /* NULL where the software judges */
};

extern struct gate gate;

/* Skips the test if it wants XDP and may not have it. */
void gate_open(bool in_xdp);
int gate_close(void **state);
#define gate_test(test) cmocka_unit_test_teardown(test, gate_close)
/* Replaces the program, as attaching afresh does. */
void gate_load_program(void);

struct prefix prefix_of(const char *text);
void gate_rule(enum rule_action action, const char *prefix);
uint64_t gate_hits(const char *prefix);
bool gate_admits(struct test_frame frame);
/* What the judge in use has dropped. Asserts that the other has dropped nothing. */
uint64_t gate_drops(enum verdict verdict);

/* These leave the checksums wrong, which is nothing to the filter. */
struct test_frame as_protocol(struct test_frame frame, uint8_t protocol);
struct test_frame with_tag(struct test_frame frame, unsigned type);
struct test_frame with_options(struct test_frame frame, unsigned words);
/* `second_word` is the extension's bytes 2 and 3. */
struct test_frame with_extension(struct test_frame frame, uint8_t kind, unsigned len,
				 unsigned second_word);

int run_frame_cases(void);
int run_port_cases(void);
int run_session_cases(void);
