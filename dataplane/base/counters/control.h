/* Counters that the control thread writes, among those of worker 0. */
#pragma once

#define CONTROL_COUNTERS(X) \
	X(reloads, "Reloads that succeeded") \
	X(reloads_failed, "Reloads that failed, and so changed nothing") \
	X(switches, "Switches that changed the mode") \
	X(switches_failed, "Switches that failed") \
	X(bypass_outages, \
	  "Times bypass.interface vanished, or a failed switch could not reopen it") \
	X(control_out_of_memory, "Control requests that there was no memory to read or answer")
