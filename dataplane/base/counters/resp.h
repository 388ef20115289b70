/* Counters of the Redis protocol. */
#pragma once

#define RESP_COUNTERS(X) \
	X(resp_commands, "Redis commands received") \
	X(resp_unknown_commands, "Redis commands and subcommands that are not offered") \
	X(resp_pauses, "Times a Redis client was paused because it was not reading its replies")
