/* Leaving a NATS server that is cut off from its peers. It answers pings, so libnats would stay. */
#pragma once

#include "cluster/link.h"

/* Call it after each survey, with `*unanswered_since_ns` at 0 the first time. */
void move_if_stranded(struct cluster *cluster, bool was_answered, uint64_t *unanswered_since_ns);
