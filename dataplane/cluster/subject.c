#include "cluster/subject.h"

#include <stdio.h>

#include "base/writer.h"
#include "core/glob.h"

static bool is_plain(uint8_t byte)
{
	return (byte >= '0' && byte <= '9') || (byte >= 'A' && byte <= 'Z') ||
	       (byte >= 'a' && byte <= 'z');
}

/* Returns the length that `out` had after the last cut. */
static size_t put_tokens(struct writer *out, struct bytes name)
{
	static const char digits[] = "0123456789ABCDEF";
	size_t after_cut = out->len;
	unsigned cuts = 0;

	for (size_t i = 0; i < name.len; i++) {
		uint8_t byte = name.data[i];

		if (is_plain(byte)) {
			writer_u8(out, byte);
			continue;
		}
		writer_put(out, bytes_of((char[]){ '%', digits[byte >> 4], digits[byte & 15] }, 3));
		if (cuts++ < SUBJECT_CUTS) {
			writer_u8(out, '.');
			after_cut = out->len;
		}
	}
	return after_cut;
}

static struct bytes literal_start(struct bytes glob, uint8_t spare[ROOM_NAME_MAX])
{
	struct glob_token token;
	size_t len = 0;

	while (glob.len && (token = glob_take(&glob)).kind == GLOB_LITERAL)
		spare[len++] = token.literal;
	return bytes_of(spare, len);
}

struct subject subject_of(const struct cluster_options *options, const char *area, enum space space,
			  struct bytes name)
{
	struct subject subject;
	struct writer out = writer_over(subject.text, sizeof(subject.text));
	uint8_t spare[ROOM_NAME_MAX];

	writer_text(&out, options->stream);
	writer_u8(&out, '.');
	writer_text(&out, area);
	writer_text(&out, space == SPACE_CHANNELS ? ".c." : ".r.");
	if (space == SPACE_PATTERNS)
		out.len = put_tokens(&out, literal_start(name, spare));
	else
		put_tokens(&out, name);
	writer_u8(&out, space == SPACE_PATTERNS ? '>' : '_');
	writer_u8(&out, '\0');
	return subject;
}

const char *subject_tail(const char *subject)
{
	return strchr(strchr(subject, '.') + 1, '.') + 1;
}

struct subject subject_in(const struct cluster_options *options, const char *area, const char *tail)
{
	struct subject subject;

	snprintf(subject.text, sizeof(subject.text), "%s.%s.%s", options->stream, area, tail);
	return subject;
}
