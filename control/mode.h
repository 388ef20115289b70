/* The modes: an operator's names for a socket engine, or for a bypass in front of one. */
#pragma once

#include "control/bypass/bypass.h"

enum mode {
	MODE_AUTO, /* only in a configuration that is not resolved yet */
	MODE_URING,
	MODE_EPOLL,
	MODE_XDP,
	MODE_DPDK,
	MODE_COUNT,
};

/* Ends in NULL. */
extern const char *const mode_names[MODE_COUNT + 1];

enum bypass_path mode_path(enum mode mode);
