#include "base/json.h"

#include "base/base64.h"
#include "base/utf8.h"

static bool needs_escape(uint8_t byte)
{
	return byte < ' ' || byte == '"' || byte == '\\';
}

static void put_escape(struct writer *out, uint8_t byte)
{
	static const char digits[] = "0123456789abcdef";
	static const uint8_t letters[] = {
		['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\',
	};

	writer_u8(out, '\\');
	if (letters[byte]) {
		writer_u8(out, letters[byte]);
		return;
	}
	writer_text(out, "u00");
	writer_u8(out, (uint8_t)digits[byte >> 4]);
	writer_u8(out, (uint8_t)digits[byte & 0xf]);
}

void json_put_string(struct writer *out, struct bytes text)
{
	size_t start = 0;

	writer_u8(out, '"');
	for (size_t i = 0; i < text.len; i++) {
		if (!needs_escape(text.data[i]))
			continue;
		writer_put(out, bytes_of(text.data + start, i - start));
		put_escape(out, text.data[i]);
		start = i + 1;
	}
	writer_put(out, bytes_after(text, start));
	writer_u8(out, '"');
}

void json_put_bytes(struct writer *out, const char *text_key, const char *base64_key,
		    struct bytes bytes)
{
	bool is_text = utf8_is_valid(bytes);

	writer_u8(out, '"');
	writer_text(out, is_text ? text_key : base64_key);
	writer_text(out, "\":");
	if (is_text) {
		json_put_string(out, bytes);
		return;
	}
	writer_u8(out, '"');
	base64_put(out, bytes);
	writer_u8(out, '"');
}
