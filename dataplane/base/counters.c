#include "base/counters.h"

const struct counter_info counter_info[COUNTER_COUNT] = {
#define X(name, help) { #name, help },
	COUNTER_LIST(X)
#undef X
};
