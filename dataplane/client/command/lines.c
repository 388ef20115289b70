#include "client/command/lines.h"

#include <errno.h>
#include <unistd.h>

#include "base/saved_text.h"

int lines_read(struct lines *lines, int fd)
{
	ssize_t len;

	lines->end -= lines->start;
	memmove(lines->buffer, lines->buffer + lines->start, lines->end);
	lines->start = 0;
	if (lines->end == sizeof(lines->buffer)) {
		lines->is_overlong = true;
		lines->end = 0;
	}
	len = read(fd, lines->buffer + lines->end, sizeof(lines->buffer) - lines->end);
	if (len < 0)
		return errno == EINTR || errno == EAGAIN ? 0 : -errno;
	lines->end += (size_t)len;
	lines->at_end = len == 0;
	return 0;
}

/* The length of the next line, up to its newline or to the end of what has been read. */
static size_t next_len(const struct lines *lines)
{
	const uint8_t *start = lines->buffer + lines->start;
	const uint8_t *newline = memchr(start, '\n', lines->end - lines->start);

	return newline ? (size_t)(newline - start) : lines->end - lines->start;
}

bool lines_peek(const struct lines *lines, struct line *line)
{
	const struct bytes mark = bytes_of_text(BYTE_ORDER_MARK);
	struct bytes text = bytes_of(lines->buffer + lines->start, next_len(lines));
	bool has_newline = lines->start + text.len < lines->end;

	if (!has_newline && (!lines->at_end || lines_are_over(lines)))
		return false;
	if (text.len && text.data[text.len - 1] == '\r')
		text.len--;
	if (lines->taken == 0 && bytes_equal(bytes_of(text.data, MIN(text.len, mark.len)), mark))
		text = bytes_after(text, mark.len);
	*line = (struct line){ lines->taken + 1, text, lines->is_overlong };
	return true;
}

void lines_take(struct lines *lines)
{
	lines->start = MIN(lines->start + next_len(lines) + 1, lines->end);
	lines->is_overlong = false;
	lines->taken++;
}
