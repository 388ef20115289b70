/* How a thread that is no worker wakes the workers, which may come and go meanwhile.
 *
 * Threading: any thread may ring. The control thread hangs the bells and takes them down.
 */
#pragma once

#include <pthread.h>
#include <stdint.h>

struct loop;

struct bells {
	pthread_rwlock_t lock;
	struct loop *const *loops; /* NULL while there are no workers */
};

#define BELLS_INITIALIZER \
	{ \
		.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP \
	}

/* Once it returns, nobody touches the loops that hung there before. */
void bells_hang(struct bells *bells, struct loop *const *loops);
/* `workers` has a bit for each. One that starts later finds its work in its first turn. */
void bells_ring(struct bells *bells, uint64_t workers);
