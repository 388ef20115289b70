#include "xsk/xsk_socket.h"

#include <errno.h>
#include <linux/if_xdp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define REBIND_PAUSE_US 2000
#define REBIND_ATTEMPTS 1500

bool xsk_wait_to_rebind(int result, unsigned *attempts)
{
	if (result != -EBUSY || ++*attempts == REBIND_ATTEMPTS)
		return false;
	usleep(REBIND_PAUSE_US);
	return true;
}

static const char *remedy(int code)
{
	switch (code) {
	case -EPERM:
		return "run yodeld as root, or give it CAP_NET_RAW";
	case -ENOBUFS:
	case -ENOMEM:
		return "its frames must be locked in memory: raise 'ulimit -l', or give yodeld "
		       "CAP_IPC_LOCK";
	case -EBUSY:
		return "another AF_XDP socket has that queue: stop the program that opened it";
	case -EAFNOSUPPORT:
		return "use a kernel that was built with CONFIG_XDP_SOCKETS";
	default:
		return "see whether 'dmesg' has the driver's reason, or stay in uring mode";
	}
}

int xsk_explain(const char *interface, unsigned index, int code, struct error *error)
{
	return error_set(error, code, "%s: cannot open an AF_XDP socket on queue %u: %s; %s",
			 interface, index, strerror(-code), remedy(code));
}

static bool set_option(int fd, int option, unsigned value)
{
	return setsockopt(fd, SOL_SOCKET, option, &value, sizeof(value)) == 0;
}

/* Any time will do, since a call that must not block polls just once. */
bool xsk_start_busy_polling(int fd, unsigned budget)
{
	return set_option(fd, SO_BUSY_POLL_BUDGET, budget) && set_option(fd, SO_BUSY_POLL, 1) &&
	       set_option(fd, SO_PREFER_BUSY_POLL, true);
}

static unsigned get_option(int fd, int option)
{
	unsigned value = 0;

	getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){ sizeof(value) });
	return value;
}

bool xsk_busy_polls(int fd)
{
	return get_option(fd, SO_PREFER_BUSY_POLL) && get_option(fd, SO_INCOMING_NAPI_ID);
}

bool xsk_is_zero_copy(int fd)
{
	struct xdp_options options;
	socklen_t len = sizeof(options);

	return getsockopt(fd, SOL_XDP, XDP_OPTIONS, &options, &len) == 0 &&
	       options.flags & XDP_OPTIONS_ZEROCOPY;
}

uint64_t xsk_drops(int fd)
{
	struct xdp_statistics statistics;
	socklen_t len = sizeof(statistics);

	if (getsockopt(fd, SOL_XDP, XDP_STATISTICS, &statistics, &len) != 0)
		return 0;
	return statistics.rx_dropped + statistics.rx_ring_full;
}
