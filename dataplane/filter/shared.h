/* For the headers that are compiled both into the XDP program and into yodeld. */
#pragma once

#include <linux/types.h>

#define SHARED static inline __attribute__((always_inline, unused))

/* For memory that other cores use at the same time. BPF has no C11 atomic loads or stores. */
#ifdef __bpf__
#define shared_load(field) (*(volatile typeof(field) *)&(field))
#define shared_store(field, value) (*(volatile typeof(field) *)&(field) = (value))
#else
#define shared_load(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define shared_store(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)
#endif
#define shared_add(field, amount) ((void)__sync_fetch_and_add(&(field), amount))

enum rule_action {
	RULE_DENY,
	RULE_ALLOW,
	RULE_REMOVE, /* only in a change */
};

/* What the filter knows of a port that it guards. */
enum guard {
	GUARD_NONE,
	GUARD_DIRECT,
	GUARD_PROXIED, /* its sources are proxies, so the rate is for the clients that they name */
};
