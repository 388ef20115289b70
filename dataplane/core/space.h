/* The kinds of name that a session can join. The same name in two spaces is two things. */
#pragma once

enum space {
	SPACE_ROOMS,
	SPACE_PATTERNS,
	/* Redis's shard channels: rooms that no pattern matches, and that keep no history. */
	SPACE_CHANNELS,
};
