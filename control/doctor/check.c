#include "control/doctor/check.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/writer.h"

struct finding check_run(const struct check *check, const struct facts *facts)
{
	struct finding finding = { 0 };

	if (!check->applies || check->applies(facts))
		finding.result = check->judge(facts, &finding);
	return finding;
}

enum result conclude(struct finding *finding, enum result result, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(finding->text, sizeof(finding->text), format, arguments);
	va_end(arguments);
	return result;
}

void prescribe(struct finding *finding, const char *format, ...)
{
	va_list arguments;
	int len;

	va_start(arguments, format);
	len = vsnprintf(finding->command, sizeof(finding->command), format, arguments);
	va_end(arguments);
	/* Half a command could do anything. */
	if ((size_t)len >= sizeof(finding->command))
		*finding->command = '\0';
}

static bool is_harmless(const char *text)
{
	while (isalnum((uint8_t)*text) || (*text && strchr("_./:-", *text)))
		text++;
	return !*text;
}

struct shell_word shell_word(const char *text)
{
	struct shell_word word = { "" };
	struct writer out = writer_over(word.text, sizeof(word.text) - 1);
	const char *quote = is_harmless(text) ? "" : "'";

	writer_text(&out, quote);
	for (; *text; text++)
		writer_put(&out, *text == '\'' ? bytes_of_text("'\\''") : bytes_of(text, 1));
	writer_text(&out, quote);
	return writer_fits(&out) ? word : (struct shell_word){ "''" };
}
