#include "base/escape.h"

#include "base/utf8.h"

static bool is_printable(uint32_t character)
{
	bool is_control = character < 0x20 || (character >= 0x7f && character <= 0x9f);
	bool breaks_or_reverses_line = (character >= 0x2028 && character <= 0x202e) ||
				       (character >= 0x2066 && character <= 0x2069);

	return !is_control && !breaks_or_reverses_line;
}

/* Most text is printable ASCII, which this checks eight bytes at a time. */
static size_t ascii_words_len(struct bytes text)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	size_t len = 0;
	uint64_t word;

	for (; text.len - len >= sizeof(word); len += sizeof(word)) {
		memcpy(&word, text.data + len, sizeof(word));
		/* A byte below ' ' borrows, and one above '~' has or gains the top bit. */
		if ((word | (word - ones * ' ') | (word + ones)) & ones * 0x80)
			break;
	}
	return len;
}

static size_t plain_len(struct bytes text)
{
	size_t len = ascii_words_len(text);

	while (len < text.len) {
		uint32_t character;
		size_t step = utf8_decode(bytes_after(text, len), &character);

		if (step == 0 || !is_printable(character))
			break;
		len += step;
	}
	return len;
}

static void escape_byte(struct writer *out, uint8_t byte)
{
	static const char hex[] = "0123456789abcdef";
	const char code[] = { '\\', 'x', hex[byte >> 4], hex[byte & 0xf] };

	if (byte == '\n')
		writer_text(out, "\\n");
	else if (byte == '\r')
		writer_text(out, "\\r");
	else if (byte == '\t')
		writer_text(out, "\\t");
	else
		writer_put(out, bytes_of(code, sizeof(code)));
}

void escape_text(struct writer *out, struct bytes text)
{
	for (;;) {
		size_t plain = plain_len(text);

		writer_put(out, bytes_of(text.data, plain));
		if (plain == text.len)
			return;
		escape_byte(out, text.data[plain]);
		text = bytes_after(text, plain + 1);
	}
}

bool escape_is_plain(struct bytes text)
{
	return plain_len(text) == text.len;
}
