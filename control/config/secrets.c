#include "control/config/secrets.h"

#include <string.h>

#include "base/macros.h"

/* A memif device's, and the token that unlocks a virtual function. */
static const char *const marks[] = { "secret=", "--vfio-vf-token=", "--vfio-vf-token " };

static size_t mark_len(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (strncmp(text, marks[i], strlen(marks[i])) == 0)
			return strlen(marks[i]);
	return 0;
}

void secrets_hide(const char *text, FILE *out)
{
	while (*text) {
		size_t len = mark_len(text);

		if (!len) {
			fputc(*text++, out);
			continue;
		}
		fprintf(out, "%.*s" SECRET_HIDDEN, (int)len, text);
		text += len + strspn(text + len, " ");
		text += strcspn(text, ", ");
	}
}
