#include "control/config/cpus.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNIFIED_PREFIX "0::"

static void add_cpu(struct cpu_list *list, int cpu)
{
	if (list->count < ARRAY_SIZE(list->cpus))
		list->cpus[list->count++] = cpu;
}

/* Moves past a number and the spaces around it. Gives -1 if it is no CPU's. */
static int take_cpu(const char **text)
{
	unsigned long cpu;
	char *end;

	*text += strspn(*text, " ");
	if (!isdigit((uint8_t)(*text)[0]))
		return -1;
	cpu = strtoul(*text, &end, 10);
	*text = end + strspn(end, " ");
	return cpu < CPU_SETSIZE ? (int)cpu : -1;
}

int cpus_parse(const char *text, struct cpu_list *list)
{
	for (list->count = 0; *text; text += *text == ',') {
		int first = take_cpu(&text), last = first;

		if (*text == '-') {
			text++;
			last = take_cpu(&text);
		}
		if (first < 0 || last < first)
			return -EINVAL;
		while (first <= last)
			add_cpu(list, first++);
	}
	return 0;
}

/* An isolated CPU is outside the affinity mask and can be used all the same, so this tries it. */
static bool can_run_on(int cpu, const cpu_set_t *affinity)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	return sched_setaffinity(0, sizeof(only), &only) == 0 &&
	       sched_setaffinity(0, sizeof(*affinity), affinity) == 0;
}

int cpus_check(const struct cpu_list *list, cpu_set_t *affinity, struct error *error)
{
	if (sched_getaffinity(0, sizeof(*affinity), affinity))
		return error_set(error, -errno, "cannot read the CPU affinity: %m");
	for (unsigned i = 0; i < list->count; i++)
		if (!can_run_on(list->cpus[i], affinity))
			return error_set(error, -EINVAL,
					 "CPU %d is absent, offline or outside our cpuset; choose "
					 "from those that 'lscpu -e' lists",
					 list->cpus[i]);
	return 0;
}

/* Leaves in `line` the first that has the prefix, without its newline. */
static bool find_line(const char *path, const char *prefix, char *line, int capacity)
{
	FILE *file = fopen(path, "re");
	bool found = false;

	if (!file)
		return false;
	while (!found && fgets(line, capacity, file))
		found = strncmp(line, prefix, strlen(prefix)) == 0;
	fclose(file);
	if (found)
		line[strcspn(line, "\n")] = '\0';
	return found;
}

/* Rounds down: a worker that is throttled for the rest of a period ruins the tail. */
static unsigned own_quota(const char *root, const char *group)
{
	char path[2 * PATH_MAX], line[64], *end;
	unsigned long quota, period;

	snprintf(path, sizeof(path), "%s%s/cpu.max", root, group);
	if (!find_line(path, "", line, sizeof(line)))
		return WORKERS_MAX;
	quota = strtoul(line, &end, 10);
	period = strtoul(end, NULL, 10); /* 0 after "max" */
	return period ? (unsigned)MIN(MAX(quota / period, 1), WORKERS_MAX) : WORKERS_MAX;
}

unsigned cpus_quota(const char *membership, const char *root)
{
	char line[PATH_MAX], *group = line + strlen(UNIFIED_PREFIX);
	unsigned least = WORKERS_MAX;

	if (!find_line(membership, UNIFIED_PREFIX, line, sizeof(line)))
		return least;
	for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
		unsigned quota;

		*end = '\0';
		quota = own_quota(root, group);
		least = MIN(least, quota);
	}
	return least;
}
