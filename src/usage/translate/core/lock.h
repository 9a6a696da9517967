/* A mutex that needs no libc thread. Zeroed is unlocked. */
#pragma once

#include <linux/futex.h>
#include <stdint.h>

#include "usage/translate/kernel.h"

struct runtime_lock {
	uint32_t state;
};

enum { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED };

static inline bool lock_try(struct runtime_lock *lock)
{
	return __sync_bool_compare_and_swap(&lock->state, LOCK_FREE, LOCK_HELD);
}

static inline void lock_take(struct runtime_lock *lock)
{
	for (int spins = 0; spins < 200; spins++) {
		if (lock_try(lock))
			return;
		__builtin_ia32_pause();
	}
	while (__atomic_exchange_n(&lock->state, LOCK_CONTENDED, __ATOMIC_ACQUIRE) != LOCK_FREE)
		kernel(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, LOCK_CONTENDED);
}

static inline void lock_release(struct runtime_lock *lock)
{
	if (__atomic_exchange_n(&lock->state, LOCK_FREE, __ATOMIC_RELEASE) == LOCK_CONTENDED)
		kernel(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}
