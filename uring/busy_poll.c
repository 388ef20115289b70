#include "uring/busy_poll.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"

/* The kernel's io_uring_napi and epoll_params, which Debian 12's headers lack. */
struct ring_parameters {
	uint32_t time_us;
	uint8_t is_preferred;
	uint8_t reserved[11];
};

struct epoll_parameters {
	uint32_t time_us;
	uint16_t budget;
	uint8_t is_preferred;
	uint8_t reserved;
};

#define RING_REGISTER_NAPI 27
#define EPOLL_SET_PARAMETERS _IOW(0x8a, 1, struct epoll_parameters)

/* Frames in one poll: the most that needs no privilege. */
#define EPOLL_BUDGET 64

static uint32_t whole_us(uint64_t time_ns)
{
	return (uint32_t)howmany(time_ns, NS_PER_US);
}

bool busy_poll_ring(int ring_fd, uint64_t time_ns)
{
	struct ring_parameters parameters = { .time_us = whole_us(time_ns), .is_preferred = true };

	return time_ns &&
	       syscall(SYS_io_uring_register, ring_fd, RING_REGISTER_NAPI, &parameters, 1) == 0;
}

bool busy_poll_epoll(int epoll_fd, uint64_t time_ns)
{
	struct epoll_parameters parameters = { .time_us = whole_us(time_ns),
					       .budget = EPOLL_BUDGET,
					       .is_preferred = true };

	return time_ns && ioctl(epoll_fd, EPOLL_SET_PARAMETERS, &parameters) == 0;
}
