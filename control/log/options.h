/* The keys of [log]; control/config/keys.c describes them. */
#pragma once

#include "base/log.h"

struct log_options {
	enum log_level level;
	enum log_format format;
	const char *file; /* empty for stderr */
	uint64_t file_bytes; /* 0 never rotates */
	uint64_t old_files;
	uint64_t repeats; /* 0 is no limit */
	uint64_t repeat_ns;
};
