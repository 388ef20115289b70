/* A property of every codec: a pipeline of requests gets the same replies, positions aside, whether
 * its rooms are local, or shared by a link that answers late and in any order. */
#pragma once

#include "tests/unit/support/rig.h"

/* The rooms "sa" and "sb" have a message already. A connection must not hear its own publishes,
 * since only a local room promises when those come. */
struct pipeline {
	enum rig_listener listener;
	const char *opening; /* or NULL */
	/* Each list ends with NULL. An ending comes last, and closes the connection. */
	const char *const *requests, *const *endings;
	/* Optional: writes a request or an ending as the protocol has it. */
	void (*put)(struct writer *out, const char *request);
	/* Optional, in place of rig_take(): takes the replies, as text. */
	const char *(*take)(struct rig_stream *stream);
};

void pipeline_check(const struct pipeline *pipeline);
