/* What sub, pub and chat share: a libyodel handle, its loop, and telling the user how it fares. */
#pragma once

#include "base/error.h"
#include "client/command/command.h"
#include "client/command/say.h"

struct talk {
	const struct call *call;
	struct yodel *yodel;
	/* Gets every event, after the user has been told of those that are about the session or the
	 * membership. The command embeds the talk, and finds itself with container_of(). */
	void (*handle)(struct talk *talk, const struct yodel_event *event);
	bool never_gives_up; /* once it has had a session */

	bool is_connected, was_connected;
	bool has_failed; /* and the user has been told why */
	size_t message_max;
	uint64_t give_up_ns;
	struct error trouble; /* why there is no session */
};

/* Fill in the first group of fields, and zero the rest. Returns 0 or an exit status. */
int talk_open(struct talk *talk);
/* Joins the call's room. */
void talk_join(struct talk *talk, uint64_t flags);

/* Waits for the server or for `fd`, which may be -1, and runs the handle. Returns fd's revents. */
int talk_turn(struct talk *talk, int fd, short events);
/* Whether it has neither failed nor been interrupted. */
bool talk_goes_on(const struct talk *talk);

/* Tells the user why the command fails. */
#define talk_fail(talk, ...) (say(__VA_ARGS__), (void)((talk)->has_failed = true))
