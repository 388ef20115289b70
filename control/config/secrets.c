#include "control/config/secrets.h"

#include <string.h>

#include "base/macros.h"
#include "control/config/lists.h"

/* A memif device's, and the token that unlocks a virtual function. */
static const char *const marks[] = { "secret=", "--vfio-vf-token=", "--vfio-vf-token " };

static size_t mark_len(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (strncmp(text, marks[i], strlen(marks[i])) == 0)
			return strlen(marks[i]);
	return 0;
}

/* Of a URL's user and password, or token. */
static size_t login_len(const char *text)
{
	const char *end = memrchr(text, '@', strcspn(text, LIST_SEPARATORS));

	return end ? (size_t)(end - text) : 0;
}

static size_t scheme_len(const char *text)
{
	size_t len = strncmp(text, "nats://", strlen("nats://")) == 0 ? strlen("nats://") : 0;

	return strncmp(text, "tls://", strlen("tls://")) == 0 ? strlen("tls://") : len;
}

void secrets_hide(const char *text, FILE *out)
{
	while (*text) {
		size_t len = mark_len(text), scheme = scheme_len(text);

		if (scheme && login_len(text + scheme)) {
			fprintf(out, "%.*s" SECRET_HIDDEN, (int)scheme, text);
			text += scheme + login_len(text + scheme);
			continue;
		}
		if (!len) {
			fputc(*text++, out);
			continue;
		}
		fprintf(out, "%.*s" SECRET_HIDDEN, (int)len, text);
		text += len + strspn(text + len, " ");
		text += strcspn(text, ", ");
	}
}

const char *secrets_quotable(const char *text)
{
	return strchr(text, '@') ? SECRET_HIDDEN : text;
}

struct error secrets_hidden(const char *text)
{
	struct error hidden = { "" };
	FILE *out = fmemopen(hidden.text, sizeof(hidden.text), "w");

	if (out) {
		secrets_hide(text, out);
		fclose(out);
	}
	hidden.text[sizeof(hidden.text) - 1] = '\0';
	return hidden;
}
