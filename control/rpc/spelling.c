#include "control/rpc/spelling.h"

#include "base/ascii.h"
#include "base/escape.h"

json_t *spelling_of_room(struct bytes name)
{
	char text[ROOM_NAME_MAX * ESCAPE_GROWTH];
	struct writer out = writer_over(text, sizeof(text));
	size_t start = 0;

	for (size_t i = 0; i < name.len; i++) {
		bool is_unseen = name.data[i] == ' ' && (i == 0 || i == name.len - 1);

		if (name.data[i] != '\\' && !is_unseen)
			continue;
		escape_text(&out, bytes_of(name.data + start, i - start));
		writer_text(&out, is_unseen ? "\\x20" : "\\\\");
		start = i + 1;
	}
	escape_text(&out, bytes_after(name, start));
	return json_stringn(text, out.len);
}

/* `text` follows a backslash. Returns how much of it is the escape, or 0 if it is none. */
static size_t read_escape(const char *text, struct writer *out)
{
	static const char letters[] = "\\nrt", meanings[] = "\\\n\r\t";
	const char *letter = *text ? strchr(letters, *text) : NULL;
	int high, low;

	if (letter) {
		writer_u8(out, (uint8_t)meanings[letter - letters]);
		return 1;
	}
	high = *text == 'x' ? ascii_hex_value((uint8_t)text[1]) : -1;
	low = high < 0 ? -1 : ascii_hex_value((uint8_t)text[2]);
	if (low < 0)
		return 0;
	writer_u8(out, (uint8_t)(high << 4 | low));
	return 3;
}

int spelling_read(const char *text, struct writer *out, struct error *error)
{
	for (;;) {
		size_t plain = strcspn(text, "\\"), escape;

		writer_put(out, bytes_of(text, plain));
		if (!text[plain])
			return 0;
		escape = read_escape(text + plain + 1, out);
		if (!escape)
			return error_set(error, RPC_INVALID_PARAMS,
					 "'%.4s' is not \\n, \\r, \\t or \\xNN; write a backslash "
					 "itself as \\\\",
					 text + plain);
		text += plain + 1 + escape;
	}
}

int spelling_read_room(const char *text, struct room_name *name, struct error *error)
{
	struct writer out = writer_over(name->data, sizeof(name->data));

	if (spelling_read(text, &out, error))
		return RPC_INVALID_PARAMS;
	if (out.len == 0 || !writer_fits(&out))
		return error_set(error, RPC_INVALID_PARAMS,
				 "a room's name is 1 to %d bytes, not %zu", ROOM_NAME_MAX, out.len);
	name->len = out.len;
	return 0;
}
