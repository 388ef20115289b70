#include "core/pass.h"

#include "base/ascii.h"
#include "core/glob.h"
#include "core/name.h"

/* Beyond any real date, and exact as a double. */
#define FARTHEST_S 1e15

static const char *const right_claims[RIGHTS] = {
	[RIGHT_JOIN] = "join", [RIGHT_PUBLISH] = "publish"
};

/* Empty for anything but a string. */
static struct bytes text_of(const json_t *value)
{
	return bytes_of(json_string_value(value), json_string_length(value));
}

/* A time may have a fraction (RFC 7519, 2), which is dropped. */
static bool read_time(const json_t *claim, int64_t *seconds)
{
	if (json_is_number(claim))
		*seconds = (int64_t)MAX(MIN(json_number_value(claim), FARTHEST_S), -FARTHEST_S);
	return !claim || json_is_number(claim);
}

static bool measure_globs(const json_t *list, uint16_t *len)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		struct bytes glob = text_of(json_array_get(list, i));

		if (glob.len == 0 || glob.len > ROOM_NAME_MAX)
			return false;
		*len += glob.len + 1;
	}
	return !list || json_is_null(list) || json_is_array(list);
}

/* Jansson has refused any string that holds a zero. */
static uint8_t *put_globs(uint8_t *at, const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		at = bytes_copy(at, text_of(json_array_get(list, i)));
		*at++ = '\0';
	}
	return at;
}

enum refusal pass_from_claims(struct heap *heap, const json_t *claims, struct pass **made)
{
	struct bytes name = text_of(json_object_get(claims, "sub"));
	struct pass head = { .not_before_s = INT64_MIN,
			     .expires_s = INT64_MAX,
			     .name_len = (uint8_t)name.len };
	uint8_t *at;

	if (!name_is_valid(name) || name_is_a_guests(name))
		return REFUSAL_TOKEN_SUBJECT;
	if (!read_time(json_object_get(claims, "nbf"), &head.not_before_s) ||
	    !read_time(json_object_get(claims, "exp"), &head.expires_s))
		return REFUSAL_TOKEN_CLAIMS;
	for (enum right right = 0; right < RIGHTS; right++)
		if (!measure_globs(json_object_get(claims, right_claims[right]),
				   &head.globs_len[right]))
			return REFUSAL_TOKEN_CLAIMS;
	*made = heap_alloc(heap, pass_size(&head));
	if (!*made)
		return REFUSAL_NO_MEMORY;
	**made = head;
	at = bytes_copy((*made)->data, name);
	for (enum right right = 0; right < RIGHTS; right++)
		at = put_globs(at, json_object_get(claims, right_claims[right]));
	return REFUSAL_NONE;
}

static bool any_glob(const struct pass *pass, enum right right,
		     bool (*fits)(struct bytes glob, struct bytes name), struct bytes name)
{
	size_t start = pass->name_len + (right == RIGHT_JOIN ? 0 : pass->globs_len[RIGHT_JOIN]);

	for (struct bytes rest = bytes_of(pass->data + start, pass->globs_len[right]); rest.len;)
		if (fits(ascii_split(&rest, '\0'), name))
			return true;
	return false;
}

bool pass_grants(const struct pass *pass, enum right right, struct bytes room)
{
	return any_glob(pass, right, glob_matches, room);
}

bool pass_grants_pattern(const struct pass *pass, struct bytes pattern)
{
	return any_glob(pass, RIGHT_JOIN, glob_covers, pattern);
}
