/* A file among a stream's replies, on a transport whose disk answers when the test says so. */
#include "core/file.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/unit.h"

#define CONTENT "<0123456789>"
#define GET(path, headers) "GET " path " HTTP/1.1\r\nHost: localhost\r\n" headers "\r\n"

static const struct transport *rig_transport;
static struct file the_file;
static bool is_open;

static struct file *open_file(struct session *session UNUSED,
			      const struct file_request *request UNUSED)
{
	assert_false(is_open);
	is_open = true;
	return &the_file;
}

static void close_file(struct file *file UNUSED)
{
	assert_true(is_open);
	is_open = false;
}

static void flush(struct session *session)
{
	struct rig_stream *client = container_of(session, struct rig_stream, stream.session);
	struct file *file = stream_file(&client->stream);

	if (file && client->window) {
		rig_receive(client, bytes_of(&CONTENT[file->offset], 1));
		stream_sent(&client->stream, 1);
	}
	rig_transport->flush(session);
	if (!client->is_gone && client->window && stream_has_output(&client->stream))
		session_mark_dirty(session);
}

static struct rig_stream *connect_client(struct rig *rig)
{
	static const struct transport transport = { .flush = flush,
						    .resume = stream_resume,
						    .open_file = open_file,
						    .close_file = close_file };
	struct rig_stream *client;

	rig->settings.http_root = "root";
	if (!rig->hub)
		rig_start(rig, 1);
	client = rig_connect(rig, 0, RIG_HTTP_TCP, true);
	rig_transport = client->stream.session.transport;
	client->stream.session.transport = &transport;
	return client;
}

static void let_disk_answer(struct rig *rig)
{
	for (rig_settle(rig); is_open && the_file.request; rig_settle(rig)) {
		the_file.outcome = FILE_REGULAR;
		the_file.size = strlen(CONTENT);
		file_opened(&the_file);
	}
}

static void replies_keep_their_order_with_the_input_cut_anywhere(void **state)
{
	static const char requests[] =
		"POST /rooms/a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\n\r\nx" GET(
			"/a", "") GET("/healthz", "")
			GET("/b", "Range: bytes=2-4\r\nConnection: close\r\n") GET("/never", "");
	static const char *const landmarks[] = { "position", "\r\n\r\n" CONTENT "HTTP/1.1 200",
						 "okHTTP/1.1 206", "\r\n\r\n123" };
	struct bytes input = bytes_of_text(requests);
	struct rig *rig = *state;

	for (size_t cut = 1; cut < input.len; cut++) {
		struct rig_stream *client = connect_client(rig);
		const char *at;

		stream_received(&client->stream, bytes_of(input.data, cut));
		if (cut % 2)
			let_disk_answer(rig);
		if (!client->is_gone)
			stream_received(&client->stream, bytes_after(input, cut));
		let_disk_answer(rig);
		at = rig_take(client);
		for (size_t i = 0; i < ARRAY_SIZE(landmarks); i++)
			assert_non_null(at = strstr(at, landmarks[i]));
		assert_string_equal(at, "\r\n\r\n123");
		assert_true(client->is_gone && !is_open);
	}
}

static void a_stream_may_end_while_its_file_is_being_opened(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *client = connect_client(rig);

	assert_string_equal(rig_say(rig, client, GET("/a", "")), "");
	session_abort(&client->stream.session);
	rig_settle(rig);
	assert_true(client->is_gone && is_open);
	let_disk_answer(rig);
	assert_false(is_open);
	assert_int_equal(client->received_len, 0);
}

static struct rig_stream *stall_in_a_download(struct rig *rig)
{
	struct rig_stream *client = connect_client(rig);

	rig_set_window(client, 0);
	rig_say(rig, client, GET("/a", ""));
	let_disk_answer(rig);
	return client;
}

static void a_client_that_takes_nothing_for_a_minute_loses_its_file(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *client;

	rig->settings.idle_ns = 0;
	client = stall_in_a_download(rig);
	rig_advance(rig, 59 * NS_PER_S);
	rig_set_window(client, 1);
	rig_advance(rig, 59 * NS_PER_S);
	assert_true(is_open && !client->is_gone);
	rig_advance(rig, 2 * NS_PER_S);
	assert_true(!is_open && client->is_gone);
	assert_int_equal(rig_count(rig, files_stalled), 1);
}

static void output_that_is_cut_gives_up_its_file(void **state)
{
	struct rig_stream *client = stall_in_a_download(*state);

	session_close(&client->stream.session, CLOSE_MEMORY);
	assert_false(is_open);
	rig_set_window(client, SIZE_MAX);
	rig_settle(*state);
	assert_true(client->is_gone);
	assert_null(strchr(rig_take(client), CONTENT[0]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(replies_keep_their_order_with_the_input_cut_anywhere),
		rig_test(a_stream_may_end_while_its_file_is_being_opened),
		rig_test(a_client_that_takes_nothing_for_a_minute_loses_its_file),
		rig_test(output_that_is_cut_gives_up_its_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
