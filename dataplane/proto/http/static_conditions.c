#include "proto/http/static_conditions.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/ascii.h"
#include "proto/http/date.h"

const char *const condition_headers[CONDITION_COUNT] = {
	[CONDITION_MATCH] = "If-Match",
	[CONDITION_UNMODIFIED_SINCE] = "If-Unmodified-Since",
	[CONDITION_NONE_MATCH] = "If-None-Match",
	[CONDITION_MODIFIED_SINCE] = "If-Modified-Since",
	[CONDITION_IF_RANGE] = "If-Range",
	[CONDITION_RANGE] = "Range",
};

/* No inode is in it, so that copies of one file on several servers agree. */
struct etag_text static_etag(const struct file *file)
{
	struct etag_text out;

	snprintf(out.text, sizeof(out.text), "\"%" PRIx64 "-%" PRIx32 "-%" PRIx64 "\"",
		 (uint64_t)file->modified_s, file->modified_ns, file->size);
	return out;
}

/* A proxy that compresses a response makes its tag weak. */
static bool lists_etag(struct bytes list, const struct file *file, bool may_be_weak)
{
	struct etag_text etag = static_etag(file);

	if (ascii_is(list, "*"))
		return true;
	while (list.len) {
		struct bytes item = ascii_trim(ascii_split(&list, ','));

		if (may_be_weak)
			ascii_skip(&item, "W/");
		if (bytes_equal(item, bytes_of_text(etag.text)))
			return true;
	}
	return false;
}

static bool has_changed(const struct bytes *conditions, const struct file *file)
{
	int64_t since_s;

	if (conditions[CONDITION_MATCH].len)
		return !lists_etag(conditions[CONDITION_MATCH], file, false);
	return http_date_parse(conditions[CONDITION_UNMODIFIED_SINCE], &since_s) &&
	       http_date_clamp(file->modified_s) > since_s;
}

static bool is_cached(const struct bytes *conditions, const struct file *file)
{
	int64_t since_s;

	if (conditions[CONDITION_NONE_MATCH].len)
		return lists_etag(conditions[CONDITION_NONE_MATCH], file, true);
	return http_date_parse(conditions[CONDITION_MODIFIED_SINCE], &since_s) &&
	       http_date_clamp(file->modified_s) <= since_s;
}

static bool range_applies(struct bytes if_range, const struct file *file)
{
	int64_t time_s;

	if (http_date_parse(if_range, &time_s))
		return time_s == http_date_clamp(file->modified_s);
	return if_range.len == 0 || bytes_equal(if_range, bytes_of_text(static_etag(file).text));
}

/* Takes digits from the front, and tells whether there were any. Too many give UINT64_MAX. */
static bool read_offset(struct bytes *text, uint64_t *offset)
{
	size_t len = text->len;

	for (*offset = 0; text->len && isdigit(text->data[0]); *text = bytes_after(*text, 1))
		if (__builtin_mul_overflow(*offset, 10, offset) ||
		    __builtin_add_overflow(*offset, text->data[0] - '0', offset))
			*offset = UINT64_MAX;
	return text->len < len;
}

/* Anything but one well-formed range of bytes is ignored, as a server is free to. */
static struct selection select_range(struct bytes range, uint64_t size)
{
	const struct selection whole = { HTTP_STATUS_OK, 0, size };
	bool has_first, has_last;
	uint64_t first, last;

	if (size == 0 || !ascii_skip(&range, "bytes="))
		return whole;
	has_first = read_offset(&range, &first);
	if (!ascii_skip(&range, "-"))
		return whole;
	has_last = read_offset(&range, &last);
	if (range.len || (has_first ? has_last && last < first : !has_last))
		return whole;
	if (!has_first)
		first = size - MIN(last, size);
	if (first >= size)
		return (struct selection){ .status = HTTP_STATUS_RANGE_NOT_SATISFIABLE };
	last = has_first && has_last ? MIN(last, size - 1) : size - 1;
	return (struct selection){ HTTP_STATUS_PARTIAL_CONTENT, first, last - first + 1 };
}

struct selection static_select(const struct bytes conditions[CONDITION_COUNT],
			       const struct file *file)
{
	if (has_changed(conditions, file))
		return (struct selection){ .status = HTTP_STATUS_PRECONDITION_FAILED };
	if (is_cached(conditions, file))
		return (struct selection){ .status = HTTP_STATUS_NOT_MODIFIED };
	if (range_applies(conditions[CONDITION_IF_RANGE], file))
		return select_range(conditions[CONDITION_RANGE], file->size);
	return (struct selection){ HTTP_STATUS_OK, 0, file->size };
}
