#include "dpdk/module/burst_guard.h"

#include <dlfcn.h>
#include <pthread.h>

#include <rte_interrupts.h>

/* There is at most one such device, and memif has one queue, which one worker mostly uses. */
static pthread_mutex_t in_burst = PTHREAD_MUTEX_INITIALIZER;

void burst_guard_enter(void)
{
	pthread_mutex_lock(&in_burst);
}

void burst_guard_leave(void)
{
	pthread_mutex_unlock(&in_burst);
}

/* Overrides DPDK's. The driver calls this after it has marked the port as disconnected, which turns
 * new bursts away, and before it unmaps anything: the place to wait for the one under way. */
__attribute__((visibility("default"))) int
rte_intr_callback_unregister(const struct rte_intr_handle *intr_handle, rte_intr_callback_fn cb,
			     void *cb_arg)
{
	__typeof__(&rte_intr_callback_unregister) unregister = dlsym(RTLD_NEXT, __func__);

	burst_guard_enter();
	burst_guard_leave();
	return unregister(intr_handle, cb, cb_arg);
}
