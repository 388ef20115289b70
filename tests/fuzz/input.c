#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

struct bytes exact_copy(struct bytes bytes)
{
	uint8_t *copy = bytes.len ? malloc(bytes.len) : NULL;

	if (copy)
		bytes_copy(copy, bytes);
	return bytes_of(copy, bytes.len);
}

void exact_free(struct bytes *copy)
{
	free((void *)copy->data);
}

char *text_of(struct bytes bytes)
{
	return strndup(bytes.len ? (const char *)bytes.data : "", bytes.len);
}

bool step_take(struct cursor *script, struct step *step)
{
	size_t len;

	step->action = cursor_u8(script);
	len = cursor_be16(script);
	step->bytes = cursor_take(script, MIN(len, script->rest.len));
	return !script->ran_short;
}
