#include "control/mode.h"

const char *const mode_names[MODE_COUNT + 1] = {
	[MODE_AUTO] = "auto", [MODE_URING] = "uring", [MODE_EPOLL] = "epoll",
	[MODE_XDP] = "xdp",   [MODE_DPDK] = "dpdk",
};

enum bypass_path mode_path(enum mode mode)
{
	if (mode == MODE_XDP)
		return BYPASS_XDP;
	return mode == MODE_DPDK ? BYPASS_DPDK : BYPASS_SOCKETS;
}
