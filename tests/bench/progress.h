/* One line that shows how a run is going, on stderr if that is a terminal. */
#pragma once

#include "tests/bench/run.h"

/* Begins zeroed. */
struct progress {
	uint64_t shown_ns; /* from the start of the run */
	uint64_t received; /* by then */
	bool is_on_screen;
};

/* Call it as often as is convenient: it redraws a few times a second. */
void progress_update(struct progress *progress, const struct results *results, uint64_t elapsed_ns);
void progress_erase(const struct progress *progress);
