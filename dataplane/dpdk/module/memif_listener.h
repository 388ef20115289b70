/* DPDK's memif driver keeps a server's listening socket after its device has gone, so that neither
 * this process nor its successor could open the device again. */
#pragma once

/* Call it once a memif device is closed. */
void memif_listener_release(void);
