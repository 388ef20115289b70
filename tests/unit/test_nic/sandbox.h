/* A network, /sys and /run of the test's own, in which a veth named nic0 plays the NIC. */
#pragma once

#include "control/nic/snapshot.h"
#include "tests/unit/support/unit.h"

struct output {
	char text[16384];
};

extern struct netlink netlink;

/* Skips the case unless it is run by root. */
void sandbox_enter(void);
/* Runs a script, which must succeed. */
struct output shell(const char *script);

/* Valid until the next call. */
const struct stack *stack_of(const char *interface);
struct snapshot snapshot_of(const char *interface);

int run_move_cases(void);
int run_vetting_cases(void);
int run_record_cases(void);
int run_edge_cases(void);
