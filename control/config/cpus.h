/* Which CPUs the workers run on, and how much of them this process may use. */
#pragma once

#include <sched.h>

#include "base/error.h"
#include "core/settings.h"

/* CPUs past the most that workers could use are left out. */
struct cpu_list {
	int cpus[WORKERS_MAX];
	unsigned count;
};

/* Reads a list such as 2-5,8, and keeps its order. Returns 0 or -EINVAL. */
int cpus_parse(const char *text, struct cpu_list *list);

/* Checks that a thread can be pinned to each, and gives the affinity mask. */
int cpus_check(const struct cpu_list *list, cpu_set_t *affinity, struct error *error);

/* How many whole CPUs, from 1 to WORKERS_MAX, the quotas of a cgroup and of those above it allow.
 * `membership` is a file like /proc/self/cgroup, and `root` is where cgroup2 is mounted. */
unsigned cpus_quota(const char *membership, const char *root);
