#include "control/top/display.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "control/top/reading.h"
#include "control/top/terminal.h"
#include "control/top/view.h"
#include "control/top/words.h"
#include "control/yodelctl/fields.h"

/* An answer that takes longer is reported as missing, though it is still awaited. */
#define PATIENCE_NS (3 * NS_PER_S)
#define RESTART_NOTICE_NS (60 * NS_PER_S)

/* A thread asks, so that the keys work while the daemon hangs. */
struct question {
	const char *socket;
	pthread_t thread;
	int answered; /* an eventfd */
	uint64_t overdue_ns; /* 0 unless the thread runs */
	struct answer answer;
};

struct display {
	struct watch *watch;
	struct terminal terminal;
	struct question question;
	unsigned kind;
	json_t *latest; /* from watch_take() */
	json_t *history;
	struct units_text restarted_at;
	uint64_t notice_ends_ns;
};

static void *ask(void *context)
{
	struct question *question = context;

	watch_ask(question->socket, &question->answer);
	eventfd_write(question->answered, 1);
	return NULL;
}

static int start_asking(struct question *question, struct error *error)
{
	int status = pthread_create(&question->thread, NULL, ask, question);

	if (status)
		return error_set(error, -status, "cannot start a thread: %s", strerror(status));
	question->overdue_ns = clock_now_ns() + PATIENCE_NS;
	return 0;
}

/* The intervals that a slow answer took stay blank. */
static void extend_history(struct display *display, uint64_t intervals)
{
	json_t *latency = json_object_get(display->latest, "latency");

	for (uint64_t left = MIN(intervals, HEAT_MAP_COLUMNS_MAX); left; left--) {
		json_array_append(display->history, left == 1 && latency ? latency : json_null());
		if (json_array_size(display->history) > HEAT_MAP_COLUMNS_MAX)
			json_array_remove(display->history, 0);
	}
}

static void take_answer(struct display *display)
{
	struct watch *watch = display->watch;
	uint64_t was_due_ns = watch->due_ns;
	eventfd_t count;

	eventfd_read(display->question.answered, &count);
	pthread_join(display->question.thread, NULL);
	display->question.overdue_ns = 0;
	json_decref(display->latest);
	display->latest = watch_take(watch, &display->question.answer);
	extend_history(display, (watch->due_ns - was_due_ns) / watch->interval_ns);
	if (json_is_true(json_object_get(display->latest, "restarted"))) {
		display->restarted_at = words_time(display->latest);
		display->notice_ends_ns = clock_now_ns() + RESTART_NOTICE_NS;
	}
}

static void draw(const struct display *display, uint64_t now_ns)
{
	struct view view = {
		.failure = json_string_value(json_object_get(display->latest, "error")),
		.restarted_at =
			now_ns < display->notice_ends_ns ? display->restarted_at.text : NULL,
		.heat_map = { .history = display->history,
			      .kind = latency_kinds[display->kind],
			      .interval_ns = display->watch->interval_ns },
	};

	if (display->question.overdue_ns && now_ns >= display->question.overdue_ns)
		view.failure = "yodeld is there, but it does not answer";
	view.reading = view.failure ? NULL : display->latest;
	view_draw(&view);
}

static uint64_t next_due_ns(const struct display *display, uint64_t now_ns)
{
	if (!display->question.overdue_ns)
		return display->watch->due_ns;
	return now_ns < display->question.overdue_ns ? display->question.overdue_ns
						     : now_ns + PATIENCE_NS;
}

static int run_until_quit(struct display *display, struct error *error)
{
	for (;;) {
		uint64_t now_ns = clock_now_ns();
		enum terminal_event event;

		if (display->question.overdue_ns || now_ns < display->watch->due_ns)
			draw(display, now_ns);
		else if (start_asking(&display->question, error))
			return -EAGAIN;
		event = terminal_wait(&display->terminal, display->question.answered,
				      next_due_ns(display, now_ns));
		if (event == TERMINAL_QUIT)
			return 0;
		if (event == TERMINAL_READY)
			take_answer(display);
		else if (event == TERMINAL_KEY_L)
			display->kind = (display->kind + 1) % LATENCY_KIND_COUNT;
	}
}

static int run_on_terminal(struct display *display, struct error *error)
{
	int status = terminal_open(&display->terminal, error);

	if (status)
		return status;
	status = run_until_quit(display, error);
	terminal_close(&display->terminal);
	/* exit() could wait for the lock of the stream that the thread is reading. */
	if (display->question.overdue_ns)
		_exit(EXIT_SUCCESS);
	return status;
}

int display_run(struct watch *watch, unsigned kind, struct error *error)
{
	struct display display = {
		.watch = watch,
		.question = { .socket = watch->socket, .answered = eventfd(0, EFD_CLOEXEC) },
		.kind = kind,
	};
	int status;

	if (display.question.answered < 0)
		return error_set(error, -errno, "cannot make an eventfd: %m");
	/* For the widths of characters. Numbers stay as they are. */
	setlocale(LC_CTYPE, "");
	display.history = json_array();
	status = run_on_terminal(&display, error);
	json_decref(display.latest);
	json_decref(display.history);
	close(display.question.answered);
	return status;
}
