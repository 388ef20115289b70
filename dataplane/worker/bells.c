#include "worker/bells.h"

#include "worker/loop.h"

void bells_hang(struct bells *bells, struct loop *const *loops)
{
	pthread_rwlock_wrlock(&bells->lock);
	bells->loops = loops;
	pthread_rwlock_unlock(&bells->lock);
}

void bells_ring(struct bells *bells, uint64_t workers)
{
	pthread_rwlock_rdlock(&bells->lock);
	for (; bells->loops && workers; workers &= workers - 1)
		loop_wake(bells->loops[__builtin_ctzll(workers)]);
	pthread_rwlock_unlock(&bells->lock);
}
