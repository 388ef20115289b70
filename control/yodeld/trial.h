/* A forced switch is on trial: it is undone unless the operator, who can still reach the host,
 * confirms it in time.
 *
 * Threading: only the control thread touches it.
 */
#pragma once

#include "control/mode.h"

struct trial {
	int fd; /* readable once the time has run out; -1 if it is not open */
	uint64_t deadline_ns; /* 0 if nothing is on trial */
	enum mode earlier;
};

int trial_open(struct trial *trial, struct error *error);
void trial_close(struct trial *trial);

void trial_begin(struct trial *trial, enum mode earlier, uint64_t patience_ns);
/* Harmless if nothing is on trial. */
void trial_end(struct trial *trial);

bool trial_has_run_out(const struct trial *trial);
/* Rounded up, so it is 0 only if nothing is on trial. */
uint64_t trial_seconds_left(const struct trial *trial);
