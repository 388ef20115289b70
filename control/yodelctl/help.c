#include "control/yodelctl/help.h"

#include <stdio.h>
#include <string.h>

#include "control/yodelctl/fields.h"

#define INDENT 2
#define HELP_COLUMN 32

static void print_entry(const char *usage, const char *help)
{
	int used = printf("%*s%s", INDENT, "", usage);

	if (used + INDENT > HELP_COLUMN) {
		putchar('\n');
		used = 0;
	}
	printf("%*s", HELP_COLUMN - used, "");
	print_wrapped(HELP_COLUMN, help);
}

static void print_program_help(void)
{
	puts("Usage: yodelctl [-s SOCKET] [--json] [COMMAND]\n"
	     "\n"
	     "Looks at a running yodeld, and steers it. No command means status.\n");
	for (const struct command *command = commands; command < commands + COMMAND_COUNT;
	     command++)
		print_entry(command_usage(command).text, command->help);
	print_entry("help [COMMAND]", "Show a command's parameters, and an example");
	putchar('\n');
	print_entry("-s SOCKET", "The control socket, a path or @name; YODEL_SOCKET names it too");
	print_entry("--json", "Print the result as JSON, for scripts");
	print_entry("-h, --help", "Show this help, or a command's");
	print_entry("--version", "Show the version");
	puts("\nExits 0 on success, 1 on failure, and 2 on a wrong call.");
}

static void print_command_help(const struct command *command)
{
	const char *gap = "\n";
	bool takes_room = false;

	printf("Usage: yodelctl %s[--json] %s\n\n", command->is_local ? "" : "[-s SOCKET] ",
	       command_usage(command).text);
	print_wrapped(0, command->help);
	for (const struct parameter *parameter = command->parameters; parameter->name;
	     parameter++) {
		if (parameter->is_hidden)
			continue;
		fputs(gap, stdout);
		print_entry(parameter->usage, parameter->help);
		takes_room |= parameter->is_room;
		gap = "";
	}
	if (takes_room)
		puts("\nIn a room's name, \\\\, \\n, \\r, \\t and \\xNN each stand for one byte.");
	printf("\nExample: yodelctl %s\n", command->example);
}

void help_print(const struct command *command)
{
	if (command)
		print_command_help(command);
	else
		print_program_help();
}
