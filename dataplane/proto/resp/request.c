#include "proto/resp/request.h"

#define NUMBER_MAX (sizeof("-9223372036854775808") - 1)
#define EMPTY_WORD_BYTES (sizeof("$0\r\n\r\n") - 1)
#define REDIS_BULK_MAX (512 * MIB)

/* The line that starts an array or a bulk string, and Redis's words for what can be wrong in it. */
struct header_kind {
	const char *invalid, *endless;
};

static const struct header_kind array_header = { "invalid multibulk length",
						 "too big mbulk count string" };
static const struct header_kind bulk_header = { "invalid bulk length",
						"too big bulk count string" };

/* These steps return false both when they need more input and, with a fault, when it is bad. */
static bool fail(struct request *request, const char *fault)
{
	request->fault = fault;
	return false;
}

/* Takes a mark, a number and a line's end. Like Redis, it does not look at the byte after a CR. */
static inline bool take_header(struct request *request, const struct header_kind *kind,
			       struct bytes *rest, int64_t *number)
{
	size_t end = 1;

	for (; end < rest->len && rest->data[end] != '\r'; end++)
		if (end > NUMBER_MAX)
			return fail(request, memchr(rest->data, '\r', rest->len) ? kind->invalid
										 : kind->endless);
	if (end + strlen("\r\n") > rest->len)
		return false;
	if (!word_to_integer(bytes_of(rest->data + 1, end - 1), number))
		return fail(request, kind->invalid);
	*rest = bytes_after(*rest, end + strlen("\r\n"));
	return true;
}

static size_t command_max(const struct request *request)
{
	return request->word_max + REQUEST_EXTRA_MAX;
}

static bool check_count(struct request *request, int64_t count)
{
	if (count > INT32_MAX)
		return fail(request, array_header.invalid);
	if (count > (int64_t)(command_max(request) / EMPTY_WORD_BYTES))
		return fail(request, "invalid multibulk length: too many for limits.message");
	return true;
}

static bool check_length(struct request *request, int64_t len)
{
	if (len < 0 || len > (int64_t)REDIS_BULK_MAX)
		return fail(request, bulk_header.invalid);
	if ((size_t)len > request->word_max)
		return fail(request, "invalid bulk length: larger than limits.message");
	if (request->progress.checked + (size_t)len > command_max(request))
		return fail(request, "the command is over 4 MiB larger than limits.message");
	return true;
}

static bool check_next_word(struct request *request, struct bytes input)
{
	struct bytes rest = bytes_after(input, request->progress.checked);
	int64_t len;

	if (rest.len == 0)
		return false;
	if (rest.data[0] != '$') {
		request->culprit = rest.data;
		return fail(request, "expected '$', got ");
	}
	if (!take_header(request, &bulk_header, &rest, &len) || !check_length(request, len) ||
	    rest.len < (size_t)len + strlen("\r\n"))
		return false;
	request->progress.checked = (uint32_t)(input.len - rest.len + (size_t)len + strlen("\r\n"));
	request->progress.words_checked++;
	return true;
}

static bool scan_array(struct request *request, struct bytes input)
{
	struct request_progress *progress = &request->progress;
	struct bytes rest = input;
	int64_t count;

	if (!take_header(request, &array_header, &rest, &count) || !check_count(request, count))
		return false;
	request->words = (struct words){ rest.data, (uint32_t)MAX(count, 0) };
	if (progress->checked == 0)
		progress->checked = (uint32_t)(input.len - rest.len);
	while (progress->words_checked < request->words.count)
		if (!check_next_word(request, input))
			return false;
	return true;
}

static bool scan_line(struct request *request, struct bytes input)
{
	struct bytes unseen = bytes_after(input, request->progress.checked);
	const uint8_t *newline = memchr(unseen.data, '\n', unseen.len);
	size_t len = newline ? (size_t)(newline - input.data) : input.len;

	if (len > REQUEST_LINE_MAX)
		return fail(request, "too big inline request");
	request->progress.checked = (uint32_t)len + (newline != NULL);
	return newline != NULL;
}

enum request_state request_scan(struct request *request, struct bytes input)
{
	bool is_array = input.data[0] == '*';

	if (is_array ? scan_array(request, input) : scan_line(request, input))
		return is_array ? REQUEST_ARRAY : REQUEST_LINE;
	return request->fault ? REQUEST_BROKEN : REQUEST_PARTIAL;
}
