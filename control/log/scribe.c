/* The side of the logger that writes. While the output fails, it holds its line and tries again,
 * so a short failure loses nothing: the queue fills meanwhile. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "control/log/parts.h"
#include "control/log/repeats.h"

#define RETRY_NS (250 * NS_PER_MS)

struct scribe {
	struct log_desk *desk;
	struct log_file *file; /* NULL for stderr */
	struct error outage; /* the cause of one that the log has yet to tell of, or empty */
	bool is_failing, has_given_up;
	struct repeats repeats;
};

static void count(struct scribe *scribe, enum counter counter)
{
	struct log_desk *desk = scribe->desk;

	pthread_mutex_lock(&desk->lock);
	if (desk->counters)
		counter_add(desk->counters, counter, 1);
	pthread_mutex_unlock(&desk->lock);
}

static void use_file(struct scribe *scribe, struct log_file *file)
{
	log_file_close(scribe->file);
	scribe->file = file;
}

static void take_orders(struct scribe *scribe)
{
	struct log_desk *desk = scribe->desk;
	struct log_orders orders;

	pthread_mutex_lock(&desk->lock);
	orders = desk->orders;
	desk->orders = (struct log_orders){ 0 };
	pthread_mutex_unlock(&desk->lock);
	if (!orders.are_new)
		return;
	use_file(scribe, orders.file);
	scribe->repeats.limit = orders.repeats;
	scribe->repeats.period_ns = orders.repeat_ns;
}

/* Waits for the bell, a time, or room in `fd` unless that is -1. Returns whether there is room. */
static bool wait_for(struct scribe *scribe, int fd, uint64_t until_ns)
{
	struct pollfd fds[] = { { fd, POLLOUT, 0 }, { scribe->desk->bell, POLLIN, 0 } };
	struct timespec left = clock_timespec(until_ns - MIN(until_ns, clock_now_ns()));
	eventfd_t rings;

	ppoll(fds, ARRAY_SIZE(fds), until_ns == NEVER ? NULL : &left, NULL);
	if (fds[1].revents)
		eventfd_read(scribe->desk->bell, &rings);
	return fds[0].revents;
}

/* Making stderr non-blocking would do so for all who share it, such as a shell. But a pipe that
 * has room takes PIPE_BUF bytes without waiting. Consumes what it writes. */
static int write_stderr(struct scribe *scribe, struct bytes *rest, struct error *error)
{
	uint64_t until_ns = scribe->desk->writing_since_ns + LOG_PATIENCE_NS;
	ssize_t written = 0;

	if (wait_for(scribe, STDERR_FILENO, until_ns))
		written = write(STDERR_FILENO, rest->data, MIN(rest->len, PIPE_BUF));
	if (written < 0 && errno != EAGAIN)
		return error_set(
			error, -errno,
			"cannot write the log to stderr: %m; mend what it leads to, or set "
			"log.file and reload");
	if (written <= 0 && clock_now_ns() >= until_ns)
		return error_set(
			error, -ETIMEDOUT,
			"cannot write the log to stderr, which is not being read; mend its "
			"reader, or set log.file and reload");
	*rest = bytes_after(*rest, (size_t)MAX(written, 0));
	return 0;
}

static void show_trouble(struct scribe *scribe, const struct error *trouble)
{
	pthread_mutex_lock(&scribe->desk->lock);
	scribe->desk->trouble = *trouble;
	pthread_mutex_unlock(&scribe->desk->lock);
	scribe->is_failing = *trouble->text;
}

/* One try, since stderr may be no better off than the file. */
static void tell_stderr(struct scribe *scribe, const struct error *trouble)
{
	uint8_t buffer[LOG_LINE_MAX];
	struct writer out = writer_over(buffer, sizeof(buffer));
	struct log_event event;
	struct error unheard;
	struct bytes line;

	log_compose(&event, LOG_LEVEL_ERROR, "%s", trouble->text);
	log_put_line(&out, &event);
	line = writer_bytes(&out);
	write_stderr(scribe, &line, &unheard);
}

static void endure(struct scribe *scribe, const struct error *trouble)
{
	if (!scribe->is_failing) {
		count(scribe, COUNTER_log_failures);
		scribe->outage = *trouble;
		if (scribe->file)
			tell_stderr(scribe, trouble);
	}
	show_trouble(scribe, trouble);
	if (!scribe->desk->must_finish) {
		wait_for(scribe, -1, clock_now_ns() + RETRY_NS);
	} else if (scribe->file) {
		use_file(scribe, NULL);
		scribe->desk->writing_since_ns = clock_now_ns();
	} else {
		scribe->has_given_up = true;
	}
}

static void write_line(struct scribe *scribe, struct bytes line)
{
	struct bytes rest = line;
	struct error trouble;

	while (rest.len && !scribe->has_given_up) {
		take_orders(scribe);
		if (scribe->file ? log_file_append(scribe->file, line, &trouble)
				 : write_stderr(scribe, &rest, &trouble))
			endure(scribe, &trouble);
		else if (scribe->file)
			return;
	}
}

static void write_event(struct scribe *scribe, const struct log_event *event)
{
	uint8_t buffer[LOG_LINE_MAX];
	struct writer line = writer_over(buffer, sizeof(buffer));

	log_put_line(&line, event);
	scribe->desk->writing_since_ns = clock_now_ns();
	write_line(scribe, writer_bytes(&line));
	scribe->desk->writing_since_ns = 0;
	if (scribe->is_failing)
		show_trouble(scribe, &(struct error){ "" });
	count(scribe, COUNTER_log_lines);
}

static bool write_queued(struct scribe *scribe)
{
	const struct log_event *event = log_queue_peek(&scribe->desk->queue);

	if (!event)
		return false;
	take_orders(scribe);
	if (repeats_admit(&scribe->repeats, event, clock_now_ns()))
		write_event(scribe, event);
	else
		count(scribe, COUNTER_log_repeats);
	log_queue_pop(&scribe->desk->queue);
	return true;
}

static void write_summaries(struct scribe *scribe, uint64_t due_by_ns)
{
	struct log_event summary;

	while (repeats_summarise(&scribe->repeats, due_by_ns, &summary))
		write_event(scribe, &summary);
}

/* These are written whatever the level: a log with a hole must say so. */
static void write_losses(struct scribe *scribe)
{
	uint64_t drops = atomic_exchange(&scribe->desk->unreported_drops, 0);
	struct log_event event;

	if (*scribe->outage.text) {
		log_compose(&event, LOG_LEVEL_WARNING, "the log is back, after this: %s",
			    scribe->outage.text);
		*scribe->outage.text = '\0';
		write_event(scribe, &event);
	}
	if (drops) {
		log_compose(&event, LOG_LEVEL_WARNING,
			    "the log's queue was full; lines dropped: %" PRIu64, drops);
		write_event(scribe, &event);
	}
}

/* Setting the flag and then looking at the queue pairs with enqueue(), which does the reverse. */
static void sleep_until_needed(struct scribe *scribe)
{
	struct log_desk *desk = scribe->desk;

	desk->is_asleep = true;
	if (!log_queue_peek(&desk->queue) && !desk->must_finish && !desk->unreported_drops &&
	    !*scribe->outage.text)
		wait_for(scribe, -1, repeats_due_ns(&scribe->repeats));
	desk->is_asleep = false;
}

/* A round is at most one queue's worth, so that an endless flood puts off neither the notices nor
 * the end. */
static void write_round(struct scribe *scribe, bool is_last)
{
	for (unsigned i = 0; i < LOG_QUEUE_EVENTS && write_queued(scribe); i++)
		;
	write_summaries(scribe, is_last ? NEVER : clock_now_ns());
	write_losses(scribe);
}

void scribe_run(struct log_desk *desk)
{
	static struct scribe scribe;
	bool is_last;

	scribe.desk = desk;
	do {
		sleep_until_needed(&scribe);
		is_last = desk->must_finish;
		take_orders(&scribe);
		write_round(&scribe, is_last);
	} while (!is_last);
	use_file(&scribe, NULL);
	desk->has_finished = true;
}
