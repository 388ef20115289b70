/* JSON's strings, with no allocation. The caller sees to the punctuation. */
#pragma once

#include "base/writer.h"

/* A string, with its quotes. `text` must be UTF-8. */
void json_put_string(struct writer *out, struct bytes text);

/* An object's member for bytes that may be anything: "TEXT_KEY":"..." if they are UTF-8, and else
 * "BASE64_KEY":"...". The keys need no escapes. */
void json_put_bytes(struct writer *out, const char *text_key, const char *base64_key,
		    struct bytes bytes);

/* Unescapes a string, which never grows. `rest` is UTF-8 and starts behind the opening quote; it
 * is left behind the closing one. False for a string that is broken or has a lone surrogate. */
bool json_take_string(struct bytes *rest, struct writer *out);

static inline void json_put_bool(struct writer *out, bool value)
{
	writer_text(out, value ? "true" : "false");
}
