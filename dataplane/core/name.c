#include "core/name.h"

#include "base/escape.h"

#define NAMELESS "guest-"

bool name_is_valid(struct bytes text)
{
	return text.len >= 1 && text.len <= MEMBER_NAME_MAX && escape_is_plain(text) &&
	       !memchr(text.data, ' ', text.len);
}

bool name_is_a_guests(struct bytes text)
{
	size_t at = strlen(NAMELESS);

	if (text.len <= at || memcmp(text.data, NAMELESS, at) != 0)
		return name_is_marked(text);
	while (at < text.len && text.data[at] >= '0' && text.data[at] <= '9')
		at++;
	return at == text.len;
}

struct name *name_new(struct heap *heap, struct bytes text)
{
	struct name *name = heap_alloc(heap, sizeof(*name) + text.len);

	if (!name)
		return NULL;
	*name = (struct name){ .len = (uint8_t)text.len };
	bytes_copy(name->text, text);
	return name;
}

struct bytes name_text(const struct name *name, uint64_t session_id, uint8_t spare[MEMBER_NAME_MAX])
{
	struct writer guest = writer_over(spare, MEMBER_NAME_MAX);

	if (name)
		return bytes_of(name->text, name->len);
	writer_text(&guest, NAMELESS);
	writer_decimal(&guest, session_id);
	return writer_bytes(&guest);
}
