/* Keeps a departing memif peer from crashing us.
 *
 * When its peer goes, the driver unmaps their rings on DPDK's interrupt thread, with no regard for
 * a burst that is under way on another. Bracket each burst on such a device with these.
 */
#pragma once

void burst_guard_enter(void);
void burst_guard_leave(void);
