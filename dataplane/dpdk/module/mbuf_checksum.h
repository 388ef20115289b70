/* Stands in for a NIC's checksum offload. */
#pragma once

#include <rte_mbuf.h>

/* For a TCP or UDP checksum that holds the sum of the pseudo-header. Other frames stay as they are.
 */
void mbuf_finish_checksum(struct rte_mbuf *frame);
