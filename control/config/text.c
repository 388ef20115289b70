#include "control/config/text.h"

#include <errno.h>

char *text_trim(char *text)
{
	size_t len = strlen(text);

	while (len && strchr(BLANKS, text[len - 1]))
		text[--len] = '\0';
	return text + strspn(text, BLANKS);
}

int text_unquote(const char *text, struct bytes *inside, struct error *error)
{
	size_t len = strlen(text);

	*inside = bytes_of(text, len);
	if (text[0] != '"' && text[0] != '\'')
		return 0;
	if (strchr(text + 1, text[0]) != text + len - 1)
		return error_set(error, -EINVAL,
				 "the quote that opens the value does not close at its end; use "
				 "one pair or none, and no ; or # after a space");
	*inside = bytes_of(text + 1, len - 2);
	return 0;
}
