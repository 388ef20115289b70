/* yodel sub. It never blocks on its output: while the reader is slow it pauses the handle, so the
 * session lives on, and the server holds the messages. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/escape.h"
#include "client/command/interrupt.h"
#include "client/command/talk.h"

#define PAUSE_BYTES (256 * KIB)
#define RECORD_MAX (YODEL_POSITION_TEXT_SIZE + YODEL_DATAGRAM_MAX * ESCAPE_GROWTH)

struct sub {
	struct talk talk;
	bool escapes;
	size_t write_max; /* what can be written without blocking, once poll() says so */
	uint64_t printed;
	bool is_reader_gone;

	struct writer output;
	size_t written; /* of the output */
	size_t replaceable_at; /* where a latest-only message that came while paused starts, or 0 */
	uint8_t buffer[PAUSE_BYTES + 2 * RECORD_MAX];
};

static bool has_all(const struct sub *sub)
{
	return sub->talk.call->count && sub->printed == sub->talk.call->count;
}

static void put_record(struct sub *sub, const struct yodel_event *message)
{
	char position[YODEL_POSITION_TEXT_SIZE];

	if (sub->talk.call->shows_positions) {
		writer_text(&sub->output, yodel_position_format(message->position, position));
		writer_u8(&sub->output, '\t');
	}
	(sub->escapes ? escape_text : writer_put)(&sub->output,
						  bytes_of(message->data, message->len));
	writer_u8(&sub->output, '\n');
	sub->printed++;
}

static void handle(struct talk *talk, const struct yodel_event *event)
{
	struct sub *sub = container_of(talk, struct sub, talk);

	if (event->type != YODEL_MESSAGE || has_all(sub))
		return;
	/* Only a latest-only message comes while paused, and the next may take its place. */
	if (sub->replaceable_at) {
		sub->output.len = sub->replaceable_at;
		sub->printed--;
	} else if (sub->output.len >= PAUSE_BYTES) {
		sub->replaceable_at = sub->output.len;
	}
	put_record(sub, event);
	if (sub->output.len >= PAUSE_BYTES)
		yodel_pause(talk->yodel);
}

/* Returns false once nothing more can be written. */
static bool write_some(struct sub *sub)
{
	size_t len = MIN(sub->output.len - sub->written, sub->write_max);
	ssize_t written = write(STDOUT_FILENO, sub->buffer + sub->written, len);

	if (written >= 0 || errno == EINTR || errno == EAGAIN) {
		sub->written += (size_t)MAX(written, 0);
		return true;
	}
	if (errno != EPIPE)
		talk_fail(&sub->talk, "cannot write the output: %s", strerror(errno));
	sub->is_reader_gone = true;
	return false;
}

/* Writes for as long as the reader keeps up. */
static void write_output(struct sub *sub)
{
	struct pollfd out = { .fd = STDOUT_FILENO, .events = POLLOUT };

	while (sub->written < sub->output.len && poll(&out, 1, 0) > 0 && write_some(sub))
		;
	if (sub->written < MIN(sub->output.len, PAUSE_BYTES))
		return;
	/* Nothing past PAUSE_BYTES is ever partly written when the handler runs. */
	sub->output.len -= sub->written;
	memmove(sub->buffer, sub->buffer + sub->written, sub->output.len);
	sub->written = sub->replaceable_at = 0;
	yodel_resume(sub->talk.yodel);
}

static void relay(struct sub *sub)
{
	while (talk_goes_on(&sub->talk) && !has_all(sub) && !sub->is_reader_gone) {
		short events = sub->output.len ? POLLOUT : 0;

		if (talk_turn(&sub->talk, STDOUT_FILENO, events) & (POLLERR | POLLHUP | POLLNVAL))
			sub->is_reader_gone = true;
		write_output(sub);
	}
}

/* With the session over, there is nothing to do but wait for the reader. */
static void drain(struct sub *sub)
{
	struct pollfd out = { .fd = STDOUT_FILENO, .events = POLLOUT };

	while (!sub->is_reader_gone && sub->written < sub->output.len) {
		if (!interrupt_poll(&out, 1, NEVER) && interrupt_came()) {
			talk_fail(&sub->talk, "interrupted, with %zu bytes that were not written",
				  sub->output.len - sub->written);
			return;
		}
		write_some(sub);
	}
}

int sub_run(const struct call *call)
{
	static struct sub sub;
	struct stat output;
	bool is_file = fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode);
	int status;

	sub.talk = (struct talk){ .call = call, .handle = handle, .never_gives_up = true };
	sub.escapes = isatty(STDOUT_FILENO);
	sub.write_max = is_file ? SIZE_MAX : PIPE_BUF;
	sub.output = writer_over(sub.buffer, sizeof(sub.buffer));
	status = talk_open(&sub.talk);
	if (status)
		return status;
	talk_join(&sub.talk, 0);
	relay(&sub);
	yodel_close(sub.talk.yodel);
	drain(&sub);
	return sub.talk.has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
