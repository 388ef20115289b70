/* For `make docs`: copies a page from standard input, with its generated tables written afresh. */
#include <stdlib.h>

#include "control/cli.h"
#include "control/reference.h"

int main(void)
{
	static const struct error bad_marker = {
		"a <!-- generated: NAME --> line has an unknown name, or no <!-- end --> after it"
	};

	return reference_refresh(stdin, stdout) < 0 ? cli_fail(EXIT_FAILURE, &bad_marker)
						    : cli_finish();
}
