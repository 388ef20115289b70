#include "control/log/logger.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "control/log/parts.h"

/* For an output that trickles, or a disk that hangs. */
#define FINISH_MAX_NS (5 * NS_PER_S)

static struct log_desk desk;
static pthread_t thread;
static _Atomic bool has_thread;
static bool has_file;
static int (*prepare_thread)(struct error *error);

static void ring(void)
{
	eventfd_write(desk.bell, 1);
}

static void enqueue(const struct log_event *event)
{
	struct counters *counters = desk.counters;

	if (!log_queue_put(&desk.queue, event)) {
		desk.unreported_drops++;
		if (counters)
			counters->value[COUNTER_drop_log_full]++;
	}
	if (atomic_exchange(&desk.is_asleep, false))
		ring();
}

/* Once the thread runs, this is safe in a signal handler. */
static void finish(void)
{
	uint64_t until_ns = clock_now_ns() + FINISH_MAX_NS;

	if (!atomic_exchange(&desk.must_finish, true) && !has_thread)
		scribe_run(&desk);
	ring();
	while (!desk.has_finished && clock_now_ns() < until_ns)
		poll(NULL, 0, 1);
}

/* The signal's action is the default again, and it is delivered as this returns. */
static void finish_and_die(int number)
{
	if (log_diversion)
		finish();
	raise(number);
}

/* A sanitizer's handlers stay, since its report is worth more. */
static void catch_fatal_signals(void)
{
	static const int numbers[] = { SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE };
	const struct sigaction action = { .sa_handler = finish_and_die, .sa_flags = SA_RESETHAND };
	struct sigaction before;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
}

static void end_diversion(void)
{
	log_diversion = NULL;
}

int logger_open(const struct log_options *options, struct error *error)
{
	desk.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (desk.bell < 0)
		return error_set(error, -errno, "cannot make the log's eventfd: %m");
	tzset(); /* or the first line would do it, perhaps in a signal handler */
	pthread_mutex_init(&desk.lock, NULL);
	logger_configure(options, NULL);
	log_diversion = enqueue;
	pthread_atfork(NULL, NULL, end_diversion);
	atexit(logger_close);
	catch_fatal_signals();
	return 0;
}

void logger_configure(const struct log_options *options, struct log_file *file)
{
	struct log_file *untaken;

	log_level = options->level;
	log_format = options->format;
	has_file = file;
	pthread_mutex_lock(&desk.lock);
	untaken = desk.orders.file;
	desk.orders = (struct log_orders){ true, file, options->repeats, options->repeat_ns };
	pthread_mutex_unlock(&desk.lock);
	log_file_close(untaken);
	ring();
}

/* With SIGXFSZ blocked, a file at 'ulimit -f' is a failed write like any other. */
static void *run(UNUSED void *unused)
{
	struct error error;
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	if (prepare_thread && prepare_thread(&error))
		log_warning("the log's thread: %s", error.text);
	scribe_run(&desk);
	return NULL;
}

int logger_start(int (*on_start)(struct error *error), struct error *error)
{
	int failure;

	prepare_thread = on_start;
	failure = pthread_create(&thread, NULL, run, NULL);
	if (failure)
		return error_set(error, -failure,
				 "cannot start the log's thread: %s; raise 'ulimit -u'",
				 strerror(failure));
	has_thread = true;
	pthread_setname_np(thread, "yodel-log");
	return 0;
}

void logger_close(void)
{
	if (!atomic_exchange(&log_diversion, NULL))
		return;
	finish();
	if (has_thread && desk.has_finished)
		pthread_join(thread, NULL);
}

void logger_count_in(struct counters *counters)
{
	pthread_mutex_lock(&desk.lock);
	desk.counters = counters;
	if (counters)
		counter_add(counters, COUNTER_drop_log_full, desk.unreported_drops);
	pthread_mutex_unlock(&desk.lock);
}

/* The scribe cannot tell of a write that has not returned. */
struct logger_status logger_status(void)
{
	struct logger_status status = { .queued = log_queue_depth(&desk.queue),
					.has_file = has_file };
	uint64_t since_ns = desk.writing_since_ns;

	pthread_mutex_lock(&desk.lock);
	status.trouble = desk.trouble;
	pthread_mutex_unlock(&desk.lock);
	if (!*status.trouble.text && since_ns && clock_now_ns() - since_ns > 2 * LOG_PATIENCE_NS)
		error_format(&status.trouble,
			     "a write to the log has not returned; check its disk or its reader");
	return status;
}
