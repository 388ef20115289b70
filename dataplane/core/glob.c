#include "core/glob.h"

#include "base/macros.h"

static uint8_t take_byte(struct bytes *bytes)
{
	uint8_t byte = bytes->data[0];

	*bytes = bytes_after(*bytes, 1);
	return byte;
}

static bool take_if(struct bytes *bytes, uint8_t byte)
{
	if (bytes->len == 0 || bytes->data[0] != byte)
		return false;
	take_byte(bytes);
	return true;
}

/* Takes one byte or one range of a class, and tells whether `byte` is in it. */
static bool take_class_item(struct bytes *class, uint8_t byte)
{
	uint8_t from = take_byte(class), to;

	if (from == '\\' && class->len)
		return byte == take_byte(class);
	if (class->len < 2 || !take_if(class, '-'))
		return byte == from;
	to = take_byte(class);
	return byte >= MIN(from, to) && byte <= MAX(from, to);
}

/* As in Redis, the end of the glob closes a class that was left open. */
static bool take_class(struct bytes *class, uint8_t byte)
{
	bool negated = take_if(class, '^'), listed = false;

	while (class->len && !take_if(class, ']'))
		listed |= take_class_item(class, byte);
	return listed != negated;
}

struct glob_token glob_take(struct bytes *glob)
{
	uint8_t byte = take_byte(glob);
	struct bytes class = *glob;

	switch (byte) {
	case '*':
		while (take_if(glob, '*'))
			;
		return (struct glob_token){ .kind = GLOB_STAR };
	case '?':
		return (struct glob_token){ .kind = GLOB_ANY_BYTE };
	case '[':
		take_class(glob, 0);
		class.len -= glob->len;
		return (struct glob_token){ .kind = GLOB_CLASS, .class = class };
	default:
		if (byte == '\\' && glob->len)
			byte = take_byte(glob);
		return (struct glob_token){ .kind = GLOB_LITERAL, .literal = byte };
	}
}

static bool token_matches(struct glob_token token, uint8_t byte)
{
	if (token.kind == GLOB_CLASS)
		return take_class(&token.class, byte);
	return token.kind == GLOB_ANY_BYTE || token.literal == byte;
}

/* These take one step off the front of `rest`, and tell whether a token that is no star allows it.
 */
typedef bool stepper(struct glob_token token, struct bytes *rest);

static bool step_over_byte(struct glob_token token, struct bytes *text)
{
	return token_matches(token, take_byte(text));
}

static bool step_over_token(struct glob_token token, struct bytes *pattern)
{
	struct glob_token other = glob_take(pattern);

	if (other.kind == GLOB_STAR)
		return false;
	if (other.kind == GLOB_LITERAL)
		return token_matches(token, other.literal);
	return token.kind == GLOB_ANY_BYTE ||
	       (token.kind == other.kind && bytes_equal(token.class, other.class));
}

/* After a mismatch only the latest star need swallow one more step: any match that an earlier one
 * could make, this one can. */
static inline bool walk(struct bytes glob, struct bytes text, stepper *step)
{
	struct bytes after_star = { 0 }, unswallowed = { 0 };

	while (glob.len || text.len) {
		if (glob.len) {
			struct glob_token token = glob_take(&glob);

			if (token.kind == GLOB_STAR) {
				after_star = glob;
				unswallowed = text;
				continue;
			}
			if (text.len && step(token, &text))
				continue;
		}
		if (unswallowed.len == 0)
			return false;
		step((struct glob_token){ .kind = GLOB_ANY_BYTE }, &unswallowed);
		glob = after_star;
		text = unswallowed;
	}
	return true;
}

bool glob_matches(struct bytes glob, struct bytes text)
{
	return walk(glob, text, step_over_byte);
}

bool glob_covers(struct bytes glob, struct bytes pattern)
{
	return walk(glob, pattern, step_over_token);
}
