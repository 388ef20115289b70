/* A queue of a kernel interface, through an AF_XDP socket with a UMEM of its own. */
#pragma once

#include "base/error.h"
#include "packet/queue.h"
#include "xsk/xsk_socket.h"

/* Zero-copy if the driver can, else copy. Nothing arrives until an XDP program sends it here. */
int xsk_queue_open(const struct xsk_interface *interface, unsigned index, struct queue **queue,
		   struct error *error);
/* How far the MTU can rise before a queue that is opened now is too small. */
unsigned xsk_queue_mtu_max(const struct xsk_interface *interface);
size_t xsk_queue_locked_bytes(const struct xsk_interface *interface);
/* Where the kernel can, a receive that finds nothing then polls the device. Call it before a worker
 * has the queue. */
void xsk_queue_busy_poll(struct queue *queue);
