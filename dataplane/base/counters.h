/* What a worker counts. A counter is one line in a list under counters/; its name is a field of
 * `yodelctl stats`, so it never changes.
 *
 * Threading: each worker writes its own set, and any thread may read it.
 */
#pragma once

#include <stdatomic.h>

#include "base/counters/bypass.h"
#include "base/counters/cluster.h"
#include "base/counters/control.h"
#include "base/counters/core.h"
#include "base/counters/datagram_chat.h"
#include "base/counters/dtls.h"
#include "base/counters/filter.h"
#include "base/counters/http.h"
#include "base/counters/log.h"
#include "base/counters/resp.h"
#include "base/counters/sockets.h"
#include "base/counters/tls.h"
#include "base/counters/tokens.h"
#include "base/counters/websocket.h"
#include "base/macros.h"

/* clang-format off */
#define COUNTER_LIST(X) \
	CORE_COUNTERS(X) \
	SHARED_ROOM_COUNTERS(X) \
	TOKEN_COUNTERS(X) \
	SOCKET_COUNTERS(X) \
	TLS_COUNTERS(X) \
	BYPASS_COUNTERS(X) \
	FILTER_COUNTERS(X) \
	DATAGRAM_CHAT_COUNTERS(X) \
	DTLS_COUNTERS(X) \
	CONTROL_COUNTERS(X) \
	LOG_COUNTERS(X) \
	RESP_COUNTERS(X) \
	HTTP_COUNTERS(X) \
	WEBSOCKET_COUNTERS(X)
/* clang-format on */

enum counter {
#define X(name, help) COUNTER_##name,
	COUNTER_LIST(X)
#undef X
	COUNTER_COUNT
};

struct counters {
	_Atomic uint64_t value[COUNTER_COUNT];
};

struct counter_info {
	const char *name, *help;
};

extern const struct counter_info counter_info[COUNTER_COUNT];

static inline uint64_t counter_read(const struct counters *counters, enum counter counter)
{
	return atomic_load_explicit(&counters->value[counter], memory_order_relaxed);
}

/* With a single writer, a relaxed load and store avoids a locked instruction. */
static inline void tally_add(_Atomic uint64_t *tally, uint64_t amount)
{
	atomic_store_explicit(tally, atomic_load_explicit(tally, memory_order_relaxed) + amount,
			      memory_order_relaxed);
}

static inline void counter_add(struct counters *counters, enum counter counter, uint64_t amount)
{
	tally_add(&counters->value[counter], amount);
}
