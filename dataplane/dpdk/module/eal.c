#include "dpdk/module/eal.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>

#define ARGUMENTS_MAX 64

/* More than DPDK opens as it starts, and fewer than clients leave (docs/sockets.md). */
#define STARTING_DESCRIPTORS 32

/* Workers are our threads: the one lcore is just the starting thread. */
#define OWN_ARGUMENTS "yodeld --no-telemetry --lcores=0@%d"

/* No hardware is touched and no file is shared. Frames have memory of their own, so DPDK's heap
 * holds only bookkeeping. */
#define VIRTUAL_ARGUMENTS "--no-pci --no-huge -m 64 --no-shconf"

/* Hugepages are taken as they are needed, and no file outlives a crash. Allowing an address that
 * nothing has keeps DPDK from every device that is not plugged in by name. With no device to go by,
 * DPDK would have to guess the kind of address that DMA uses. */
#define PCI_ARGUMENTS "--in-memory --allow=ffff:ff:1f.7 --iova-mode=va"

dpdk_log_function *host_log;
static _Thread_local char complaint[200];

static struct {
	bool was_tried;
	int result;
	struct error error;
	char line[4096]; /* DPDK keeps pointers into its arguments */
	char *words[ARGUMENTS_MAX + 1];
	int word_count;
} start;

static ssize_t write_log(UNUSED void *cookie, const char *text, size_t len)
{
	int shown = (int)len;

	while (shown && (text[shown - 1] == '\n' || text[shown - 1] == '.'))
		shown--;
	if (!complaint[0] && rte_log_cur_msg_loglevel() <= (int)RTE_LOG_ERR)
		snprintf(complaint, sizeof(complaint), "%.*s", shown, text);
	host_log(LOG_LEVEL_DEBUG, "DPDK: %.*s", shown, text);
	return (ssize_t)len;
}

void eal_forget_complaint(void)
{
	complaint[0] = '\0';
}

const char *eal_complaint(int code)
{
	return complaint[0] ? complaint : rte_strerror(abs(code));
}

static int split_arguments(bool for_pci, const char *extra, struct error *error)
{
	int len = snprintf(start.line, sizeof(start.line), OWN_ARGUMENTS " %s %s", sched_getcpu(),
			   for_pci ? PCI_ARGUMENTS : VIRTUAL_ARGUMENTS, extra);
	char *rest = start.line;
	char *word;

	start.word_count = 0;
	while ((word = strtok_r(rest, " \t", &rest)) && start.word_count < ARGUMENTS_MAX)
		start.words[start.word_count++] = word;
	if (word || (size_t)len >= sizeof(start.line))
		return error_set(error, -E2BIG, "dpdk.eal is too long; give fewer arguments");
	return 0;
}

static void *initialise(UNUSED void *unused)
{
	rte_openlog_stream(fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_log }));
	if (rte_eal_init(start.word_count, start.words) < 0)
		start.result =
			error_set(&start.error, -EINVAL,
				  "DPDK did not start: %s; check dpdk.eal and restart yodeld, "
				  "since DPDK allows a process only one try",
				  eal_complaint(rte_errno));
	return NULL;
}

/* A shortage that will pass must not use up the one try. */
static int check_descriptors(struct error *error)
{
	int fds[STARTING_DESCRIPTORS], count = 0, result = 0;

	while (count < STARTING_DESCRIPTORS && (fds[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
		count++;
	if (count < STARTING_DESCRIPTORS)
		result = error_set(error, -errno, "cannot start DPDK: %m; raise 'ulimit -n'");
	while (count)
		close(fds[--count]);
	return result;
}

/* On a thread of its own, since DPDK pins its caller. */
static int try_once(bool for_pci, const char *arguments, struct error *error)
{
	int result = split_arguments(for_pci, arguments, error) ?: check_descriptors(error);
	pthread_t thread;

	if (result)
		return result;
	result = pthread_create(&thread, NULL, initialise, NULL);
	if (result)
		return error_set(error, -result,
				 "cannot make a thread to start DPDK: %s; raise 'ulimit -u'",
				 strerror(result));
	pthread_join(thread, NULL);
	start.was_tried = true;
	return 0;
}

int eal_start(bool for_pci, const char *arguments, dpdk_log_function *log, struct error *error)
{
	if (!start.was_tried) {
		int result;

		host_log = log;
		result = try_once(for_pci, arguments, error);
		if (result)
			return result;
	}
	if (start.result)
		*error = start.error;
	return start.result;
}
