#include "control/top/screen.h"

#include <langinfo.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/escape.h"
#include "base/utf8.h"

/* More than any room's name or error needs. */
#define TEXT_MAX 1024

static const struct {
	const char *coloured, *colourless;
} styles[] = {
	[STYLE_PLAIN] = { "", "" },	   [STYLE_BOLD] = { "1", "1" },
	[STYLE_FAINT] = { "2", "" },	   [STYLE_GOOD] = { "32", "" },
	[STYLE_WARNING] = { "1;33", "1" }, [STYLE_BAD] = { "1;31", "1" },
	[STYLE_CHART] = { "36", "" },
};

struct screen screen_begin(void)
{
	const char *no_colour = getenv("NO_COLOR");
	struct winsize size = { 0 };

	/* A serial line has no size. */
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	fputs("\033[H", stdout);
	return (struct screen){
		.rows = size.ws_row ? size.ws_row : 24,
		.columns = size.ws_col ? size.ws_col : 80,
		.has_unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0,
		.has_colour = !no_colour || !*no_colour,
	};
}

void screen_end(struct screen *screen)
{
	if (screen->row < screen->rows)
		fputs("\033[J", stdout);
	fflush(stdout);
}

/* `text` is printable UTF-8. A character that the locale cannot measure becomes a question mark. */
static void put_characters(struct screen *screen, struct bytes text, int last_column)
{
	while (text.len) {
		uint32_t character;
		size_t len = utf8_decode(text, &character);
		int width =
			character < 0x80 || screen->has_unicode ? wcwidth((wchar_t)character) : -1;
		struct bytes shown = width < 0 ? bytes_of_text("?") : bytes_of(text.data, len);

		if (screen->column + abs(width) > last_column)
			return;
		fwrite(shown.data, 1, shown.len, stdout);
		screen->column += abs(width);
		text = bytes_after(text, len);
	}
}

static void put(struct screen *screen, enum style style, const char *text, int last_column)
{
	const char *code = screen->has_colour ? styles[style].coloured : styles[style].colourless;
	char escaped[TEXT_MAX * ESCAPE_GROWTH];
	struct writer out = writer_over(escaped, sizeof(escaped));

	if (screen->row >= screen->rows)
		return;
	escape_text(&out, bytes_of(text, strnlen(text, TEXT_MAX)));
	if (*code)
		printf("\033[%sm", code);
	put_characters(screen, writer_bytes(&out), MIN(last_column, screen->columns));
	if (*code)
		fputs("\033[m", stdout);
}

void screen_print(struct screen *screen, enum style style, const char *format, ...)
{
	char text[TEXT_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	put(screen, style, text, screen->columns);
}

void screen_field(struct screen *screen, enum style style, int width, const char *text)
{
	int end = screen->column + width;

	put(screen, style, text, end);
	screen_skip_to(screen, end);
}

void screen_shade(struct screen *screen, int shade)
{
	static const char *const blocks[SCREEN_SHADES + 1] = { " ", "░", "▒", "▓", "█" };
	static const char *const letters[SCREEN_SHADES + 1] = { " ", ".", ":", "*", "#" };

	put(screen, shade ? STYLE_CHART : STYLE_PLAIN,
	    screen->has_unicode ? blocks[shade] : letters[shade], screen->columns);
}

void screen_skip_to(struct screen *screen, int column)
{
	if (screen->row >= screen->rows)
		return;
	for (; screen->column < MIN(column, screen->columns); screen->column++)
		putchar(' ');
}

void screen_end_line(struct screen *screen)
{
	/* On a full line the cursor stays on the last character, which this would erase. */
	if (screen->row < screen->rows && screen->column < screen->columns)
		fputs("\033[K", stdout);
	screen->column = 0;
	if (++screen->row < screen->rows)
		fputs("\r\n", stdout);
}
