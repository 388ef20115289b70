/* Gives back the NICs of daemons that died together with their root helpers. It needs root. */
#pragma once

#include "control/nic/device.h"

enum release_outcome {
	RELEASE_DONE,
	RELEASE_INCOMPLETE, /* the kernel has it, but something on it could not be restored */
	RELEASE_STALE, /* the record was from an earlier boot, and has been removed */
	RELEASE_IN_USE, /* a live daemon has it */
	RELEASE_FAILED,
};

/* `text` is a sentence for the operator. */
typedef void release_reporter(void *context, const struct pci_address *device,
			      enum release_outcome outcome, const char *text);

/* Goes through every record, and reports on each. */
void release_abandoned_nics(release_reporter *reporter, void *context);
