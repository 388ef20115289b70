/* Writes the part of yodelctl's bash completion that comes from the table of commands. */
#include <stdio.h>
#include <string.h>

#include "control/cli.h"
#include "control/rpc/commands.h"

static void write_choices(unsigned position, const char *usage)
{
	printf("\t\tchoices[%u]='", position);
	for (; *usage; usage++)
		putchar(*usage == '|' ? ' ' : *usage);
	puts("'");
}

static void write_command(const struct command *command)
{
	unsigned position = 0;

	printf("\t%s)\n", command->name);
	for (const struct parameter *parameter = command->parameters; parameter->name;
	     parameter++) {
		if (parameter->is_flag || parameter->is_option)
			printf("\t\toptions+=' --%s'\n", parameter->name);
		if (parameter->is_option)
			printf("\t\tvalues[--%s]='%s'\n", parameter->name,
			       strstr(parameter->usage, " FILE") ? "file" : "text");
		if (parameter_is_positional(parameter) && parameter->is_choice)
			write_choices(position, parameter->usage);
		position += parameter_is_positional(parameter);
	}
	puts("\t\t;;");
}

int main(void)
{
	fputs("\n_yodelctl_describe() {\n\tcommands='help", stdout);
	for (const struct command *command = commands; command < commands + COMMAND_COUNT;
	     command++)
		printf(" %s", command->name);
	puts("'\n\tcase $1 in");
	for (const struct command *command = commands; command < commands + COMMAND_COUNT;
	     command++)
		write_command(command);
	puts("\tesac\n}");
	return cli_finish();
}
