#include "control/cli.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/escape.h"

int cli_fail(int status, const struct error *error)
{
	char escaped[sizeof(error->text) * ESCAPE_GROWTH];
	struct writer out = writer_over(escaped, sizeof(escaped));

	escape_text(&out, bytes_of_text(error->text));
	fprintf(stderr, "%s: %.*s\n", program_invocation_short_name, (int)out.len, escaped);
	return status;
}

int cli_option_error(int returned, char *const argv[], struct error *error)
{
	const char letter[] = { '-', (char)optopt, '\0' };
	const char *option = optopt && optopt < CLI_LONG_OPTION ? letter : argv[optind - 1];
	const char *fault = optopt < CLI_LONG_OPTION ? "is not an option" : "takes no value";

	return error_set(error, -EINVAL, "%.100s %s; '%s --help' lists the options", option,
			 returned == ':' ? "needs a value" : fault, program_invocation_short_name);
}

int cli_finish(void)
{
	struct error error;

	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_SUCCESS;
	error_format(&error, "cannot write to standard output: %m");
	return cli_fail(EXIT_FAILURE, &error);
}
