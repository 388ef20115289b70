#include "base/saved_text.h"

#include <errno.h>

#include "base/ascii.h"

int saved_text_check(struct bytes text, struct error *error)
{
	if (!text.len || !memchr(text.data, '\0', text.len))
		return 0;
	return error_set(error, -EILSEQ,
			 "it holds zero bytes, as UTF-16 does; save it as UTF-8 text");
}

struct bytes saved_text_take_line(struct bytes *rest)
{
	struct bytes line = bytes_of(rest->data, 0);

	while (line.len < rest->len && line.data[line.len] != '\r' && line.data[line.len] != '\n')
		line.len++;
	*rest = bytes_after(*rest, line.len);
	ascii_skip(rest, "\r");
	ascii_skip(rest, "\n");
	/* Not only the first line has one, once files have been joined. */
	ascii_skip(&line, BYTE_ORDER_MARK);
	return ascii_trim(line);
}
