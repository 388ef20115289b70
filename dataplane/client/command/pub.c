/* yodel pub */
#include <inttypes.h>
#include <stdlib.h>

#include "client/command/feed.h"

int pub_run(const struct call *call)
{
	struct feed feed = { .talk = { .call = call, .handle = feed_handle } };
	int status = talk_open(&feed.talk);

	if (status)
		return status;
	status = feed_run(&feed);
	if (lines_are_over(&feed.lines))
		return status;
	if (feed.talk.was_connected)
		say("stopped: nothing from line %" PRIu64 " on was sent", feed.lines.taken + 1);
	return EXIT_FAILURE;
}
