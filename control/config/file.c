/* inih reads the keys, a line at a time, so that each has a line number. Headings are read here:
 * inih cuts one at 49 bytes or at its first ']', which would change a glob without a word. */
#include "control/config/file.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/saved_text.h"
#include "base/units.h"
#include "control/config/secrets.h"
#include "control/config/text.h"

#define FILE_MAX (16 * MIB)
#define NO_BREAK_SPACE "\xc2\xa0"

struct reading {
	struct draft *draft;
	struct section section; /* its name is NULL before the first heading */
	unsigned line;
	int status;
	struct error *error;
};

static char comment_marks[] = ";#";

static void configure_inih(void)
{
	ini_use_stack = false;
	ini_allow_realloc = true;
	ini_max_line = 2 * FILE_MAX;
	ini_allow_multiline = false;
	ini_start_comment_prefixes = ini_inline_comment_prefixes = comment_marks;
}

/* A heading ends at the first ']' that only a comment follows. */
static char *find_heading_end(char *line)
{
	char *end = strchr(line, ']');

	/* strchr() finds the terminator too, which stands for the end of the line. */
	while (end && !strchr(comment_marks, end[1 + strspn(end + 1, BLANKS)]))
		end = strchr(end + 1, ']');
	return end;
}

static int read_heading(struct reading *reading, char *line)
{
	char *end = find_heading_end(line);

	if (!end)
		return error_set(reading->error, -EINVAL,
				 "'%.120s' does not end in ']'; put a heading on a line of its own",
				 secrets_quotable(line));
	*end = '\0';
	return draft_open_section(reading->draft, text_trim(line + 1), reading->line,
				  &reading->section, reading->error);
}

static int refuse_line(struct reading *reading, const char *line)
{
	return error_set(reading->error, -EINVAL,
			 "'%.120s' is not KEY = VALUE, a [section] or a ; comment",
			 secrets_quotable(line));
}

/* No error quotes the value, which may hold a password. */
static int take_key(struct reading *reading, const char *name, const char *value)
{
	const char *mark = strpbrk(value, comment_marks);

	if (strchr(name, '@')) /* a login, cut at the colon before its port */
		return refuse_line(reading, name);
	if (!reading->section.name)
		return error_set(
			reading->error, -EINVAL,
			"'%.120s' is in no section; put a heading such as [server] above it", name);
	if (mark && *value != '"' && *value != '\'')
		return error_set(reading->error, -EINVAL,
				 "'%c' may or may not start a comment; put a space before it, or "
				 "quotes around the value",
				 *mark);
	return draft_set(&reading->section, name, value, reading->line, reading->error);
}

static int on_key(void *context, const char *section UNUSED, const char *name, const char *value)
{
	struct reading *reading = context;

	reading->status = take_key(reading, name, value);
	return true;
}

/* Before any comment or quote. */
static bool has_bare_no_break_space(const char *line)
{
	return memmem(line, strcspn(line, ";#\"'"), NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));
}

static int read_line(struct reading *reading, char *line)
{
	line = text_trim(line);
	if (has_bare_no_break_space(line))
		return error_set(reading->error, -EILSEQ,
				 "the line has a no-break space (U+00A0), as pasted text may; type "
				 "a plain one");
	if (*line == '[')
		return read_heading(reading, line);
	if (ini_parse_string(line, on_key, reading))
		return refuse_line(reading, line);
	return reading->status;
}

static char *take_line(char *text, struct bytes *rest)
{
	struct bytes line = saved_text_take_line(rest);
	char *start = text + (line.data - (const uint8_t *)text);

	start[line.len] = '\0';
	return start;
}

static int read_lines(struct draft *draft, char *text, struct error *error)
{
	struct reading reading = { .draft = draft, .error = error };
	struct bytes rest = bytes_of_text(text);

	configure_inih();
	for (reading.line = 1; rest.len; reading.line++) {
		int status = read_line(&reading, take_line(text, &rest));

		if (status)
			return error_set(error, status, "%s:%u: %s", draft->path, reading.line,
					 error->text);
	}
	return 0;
}

/* `text` is zeroed, and has room for FILE_MAX bytes and one more. */
static int read_text(const char *path, char *text, struct error *error)
{
	FILE *file = fopen(path, "re");
	size_t len = file ? fread(text, 1, FILE_MAX + 1, file) : 0;
	int status = !file || ferror(file) ? -errno : 0;

	if (file)
		fclose(file);
	if (status)
		return error_set(error, status, "%s: %s; give -c a file that this user can read",
				 path, strerror(-status));
	if (saved_text_check(bytes_of(text, len), error))
		return error_set(error, -EILSEQ, "%s: %s", path, error->text);
	if (len > FILE_MAX)
		return error_set(error, -EFBIG, "%s is larger than %s; is it the right file?", path,
				 units_size_text(FILE_MAX).text);
	return 0;
}

int config_file_read(struct draft *draft, struct error *error)
{
	char *text = calloc(1, FILE_MAX + 1);
	int status;

	if (!text)
		return error_set(error, -ENOMEM, "out of memory");
	status = read_text(draft->path, text, error);
	if (status == 0)
		status = read_lines(draft, text, error);
	free(text);
	return status;
}
