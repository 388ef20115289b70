/* The log's lines, queue, limit on repeats and files. tests/system/test_log.py has its thread. */
#include <glob.h>
#include <jansson.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/log/logger.h"
#include "control/log/queue.h"
#include "control/log/repeats.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/unit.h"

#define PRODUCERS 3
#define EVENTS_EACH 5000

static struct log_queue queue;
static struct repeats repeats;
static struct error error;
static char folder[sizeof("/tmp/yodel-log-XXXXXX")];

static const char *line_of(enum log_format format, const struct log_event *event)
{
	static char line[LOG_LINE_MAX + 1];
	struct writer out = writer_over(line, LOG_LINE_MAX);

	log_format = format;
	log_put_line(&out, event);
	log_format = LOG_FORMAT_TEXT;
	assert_true(writer_fits(&out));
	line[out.len] = '\0';
	return line;
}

static void a_line_has_a_time_a_level_and_a_message(UNUSED void **state)
{
	const struct log_event event = { { 1700000000, 7000000 },
					 LOG_LEVEL_INFO,
					 "\"é\"\n\x1b\xff" };

	assert_string_equal(line_of(LOG_FORMAT_TEXT, &event),
			    "2023-11-14T22:13:20.007Z info: \"é\"\\n\\x1b\\xff\n");
	assert_string_equal(line_of(LOG_FORMAT_JSON, &event),
			    "{\"time\":\"2023-11-14T22:13:20.007Z\",\"level\":\"info\","
			    "\"message\":\"\\\"é\\\"\\\\n\\\\x1b\\\\xff\"}\n");
}

/* The first round is the longest line that there can be. */
static void any_bytes_make_one_line_of_valid_json(UNUSED void **state)
{
	struct log_event event = { .level = LOG_LEVEL_WARNING };
	struct dice dice = dice_seeded(8);

	for (unsigned round = 0; round < 200; round++) {
		json_auto_t *parsed = NULL;
		const char *line;

		for (size_t i = 0; i < LOG_MESSAGE_MAX - 1; i++)
			event.message[i] = (char)(round ? 1 + dice_roll(&dice, 255) : 1);
		line = line_of(LOG_FORMAT_JSON, &event);
		assert_ptr_equal(strchr(line, '\n'), line + strlen(line) - 1);
		parsed = json_loads(line, 0, NULL);
		assert_true(escape_is_plain(
			bytes_of_text(json_string_value(json_object_get(parsed, "message")))));
	}
}

static void debug_evaluates_nothing_while_it_is_off(UNUSED void **state)
{
	int evaluations = 0;

	log_debug("%d", ++evaluations);
	assert_int_equal(evaluations, 0);
}

static void a_full_queue_refuses_until_one_is_taken(UNUSED void **state)
{
	const struct log_event event = { .message = "x" };

	for (unsigned i = 0; i < LOG_QUEUE_EVENTS; i++)
		assert_true(log_queue_put(&queue, &event));
	assert_false(log_queue_put(&queue, &event));
	log_queue_pop(&queue);
	assert_true(log_queue_put(&queue, &event));
	assert_int_equal(log_queue_depth(&queue), LOG_QUEUE_EVENTS);
	while (log_queue_peek(&queue))
		log_queue_pop(&queue);
	assert_int_equal(log_queue_depth(&queue), 0);
}

static void *produce(void *level)
{
	struct log_event event;

	for (unsigned i = 0; i < EVENTS_EACH; i++) {
		log_compose(&event, *(enum log_level *)level, "%u", i);
		while (!log_queue_put(&queue, &event))
			sched_yield();
	}
	return NULL;
}

static void each_threads_events_come_out_whole_and_in_order(UNUSED void **state)
{
	enum log_level levels[PRODUCERS] = { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO };
	unsigned next[PRODUCERS] = { 0 };
	pthread_t threads[PRODUCERS];
	const struct log_event *event;

	for (unsigned i = 0; i < PRODUCERS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, produce, &levels[i]), 0);
	for (unsigned i = 0; i < PRODUCERS * EVENTS_EACH; i++) {
		while (!(event = log_queue_peek(&queue)))
			sched_yield();
		assert_int_equal(strtoul(event->message, NULL, 10), next[event->level]++);
		log_queue_pop(&queue);
	}
	for (unsigned i = 0; i < PRODUCERS; i++)
		pthread_join(threads[i], NULL);
}

static bool admits(unsigned number, uint64_t now_ns)
{
	struct log_event event;

	log_compose(&event, LOG_LEVEL_WARNING, "line %u", number);
	return repeats_admit(&repeats, &event, now_ns);
}

static void a_repeat_is_limited_even_among_many_other_lines(UNUSED void **state)
{
	struct log_event summary;
	unsigned written = 0;

	repeats = (struct repeats){ .limit = 3, .period_ns = 10000 };
	for (unsigned i = 1; i <= 1000; i++) {
		written += admits(0, i);
		assert_true(admits(i, i));
	}
	assert_int_equal(written, 3);
	assert_int_equal(repeats_due_ns(&repeats), 10001);
	assert_false(repeats_summarise(&repeats, 10000, &summary));
	assert_true(repeats_summarise(&repeats, 10001, &summary));
	assert_string_equal(summary.message, "repeated 997 more times: line 0");
	assert_int_equal(summary.level, LOG_LEVEL_WARNING);
	assert_int_equal(repeats_due_ns(&repeats), NEVER);
	assert_true(admits(0, 10002));
}

static void every_event_is_written_or_in_a_summary(UNUSED void **state)
{
	uint64_t written = 0, summarised = 0, events = 20000;
	struct dice dice = dice_seeded(8);
	struct log_event summary;

	repeats = (struct repeats){ .limit = 2, .period_ns = 1000 };
	for (uint64_t now_ns = 1; now_ns <= events; now_ns++) {
		written += admits(dice_roll(&dice, 2 * REPEATS_REMEMBERED), now_ns);
		while (repeats_summarise(&repeats, now_ns < events ? now_ns : NEVER, &summary))
			summarised += strtoul(summary.message + strlen("repeated "), NULL, 10);
	}
	assert_true(summarised > 0);
	assert_int_equal(written + summarised, events);
}

static int enter_folder(UNUSED void **state)
{
	strcpy(folder, "/tmp/yodel-log-XXXXXX");
	return !mkdtemp(folder) || chdir(folder);
}

static int remove_folder(UNUSED void **state)
{
	glob_t found;

	glob("*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		remove(found.gl_pathv[i]);
	globfree(&found);
	return chdir("/") || rmdir(folder);
}

static const char *text_in(const char *path)
{
	static char text[4 * KIB];
	FILE *file = fopen(path, "r");

	if (!file)
		return "(none)";
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return text;
}

static struct log_file *open_log(uint64_t bytes, uint64_t old_files)
{
	const struct log_options options = { .file = "log",
					     .file_bytes = bytes,
					     .old_files = old_files };
	struct log_file *file;

	assert_int_equal(log_file_open(&options, &file, &error), 0);
	return file;
}

static void append_each(struct log_file *file, const char *letters)
{
	for (; *letters; letters++)
		assert_int_equal(log_file_append(file, bytes_of(letters, 1), &error), 0);
}

static void files_rotate_by_size_and_count(UNUSED void **state)
{
	struct log_file *file = open_log(2, 2);

	append_each(file, "abcdefg");
	assert_string_equal(text_in("log"), "g");
	assert_string_equal(text_in("log.1"), "ef");
	assert_string_equal(text_in("log.2"), "cd");
	assert_string_equal(text_in("log.3"), "(none)");
	log_file_close(file);
	file = open_log(2, 0);
	append_each(file, "hi");
	assert_string_equal(text_in("log"), "i");
	assert_string_equal(text_in("log.1"), "ef");
	log_file_close(file);
}

static void a_file_that_is_moved_away_is_made_again(UNUSED void **state)
{
	struct log_file *file = open_log(0, 2);

	append_each(file, "ab");
	assert_int_equal(rename("log", "moved"), 0);
	append_each(file, "c");
	assert_string_equal(text_in("moved"), "ab");
	assert_string_equal(text_in("log"), "c");
	log_file_close(file);
}

/* A line is queued before the thread starts, and the others after. */
static void log_and_end(void (*end)(void), bool starts_thread)
{
	const struct log_options options = { .level = LOG_LEVEL_INFO };
	struct log_file *file = open_log(0, 0);

	signal(SIGABRT, SIG_DFL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	logger_open(&options, &error);
	logger_configure(&options, file);
	log_info("first");
	if (starts_thread)
		logger_start(NULL, &error);
	for (unsigned i = 0; i < 50; i++)
		log_info("line %u", i);
	end();
}

static void fail_to_start(void)
{
	exit(EXIT_FAILURE);
}

static void nothing_is_lost_at_an_exit_or_an_abort(UNUSED void **state)
{
	for (unsigned way = 0; way < 4; way++) {
		bool aborts = way & 1;
		int status;

		fflush(NULL);
		if (fork() == 0)
			log_and_end(aborts ? abort : fail_to_start, way & 2);
		wait(&status);
		assert_int_equal(WTERMSIG(status), aborts ? SIGABRT : 0);
		assert_contains(text_in("log"), "info: first\n");
		assert_contains(text_in("log"), "info: line 49\n");
		assert_int_equal(remove("log"), 0);
	}
}

#define folder_test(test) cmocka_unit_test_setup_teardown(test, enter_folder, remove_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_line_has_a_time_a_level_and_a_message),
		cmocka_unit_test(any_bytes_make_one_line_of_valid_json),
		cmocka_unit_test(debug_evaluates_nothing_while_it_is_off),
		cmocka_unit_test(a_full_queue_refuses_until_one_is_taken),
		cmocka_unit_test(each_threads_events_come_out_whole_and_in_order),
		cmocka_unit_test(a_repeat_is_limited_even_among_many_other_lines),
		cmocka_unit_test(every_event_is_written_or_in_a_summary),
		folder_test(files_rotate_by_size_and_count),
		folder_test(a_file_that_is_moved_away_is_made_again),
		folder_test(nothing_is_lost_at_an_exit_or_an_abort),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
