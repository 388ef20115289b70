#include "uring/inherit.h"

#include <linux/filter.h>
#include <string.h>
#include <unistd.h>

#include "core/listener.h"
#include "core/settings.h"

/* One for each worker and listener, and the control socket. */
static int stock[WORKERS_MAX * LISTENERS_MAX + 1];
static size_t stock_count;

void inherit_add(int fd)
{
	if (stock_count < ARRAY_SIZE(stock))
		stock[stock_count++] = fd;
	else
		close(fd);
}

/* Both are padded with zeros, since the kernel counts a path's terminator and bind() need not. */
static bool is_bound_to(int fd, int type, const void *address, socklen_t len)
{
	struct sockaddr_storage own = { 0 }, wanted = { 0 };
	socklen_t own_len = sizeof(own), type_len = sizeof(int);
	int own_type;

	memcpy(&wanted, address, len);
	return getsockopt(fd, SOL_SOCKET, SO_TYPE, &own_type, &type_len) == 0 && own_type == type &&
	       getsockname(fd, (struct sockaddr *)&own, &own_len) == 0 &&
	       memcmp(&own, &wanted, sizeof(own)) == 0;
}

int inherit_take(int type, const void *address, socklen_t len)
{
	for (size_t i = 0; i < stock_count; i++) {
		int fd = stock[i];

		if (is_bound_to(fd, type, address, len)) {
			memmove(&stock[i], &stock[i + 1], (--stock_count - i) * sizeof(*stock));
			return fd;
		}
	}
	return -1;
}

bool inherit_discard(void)
{
	bool had_any = stock_count;

	while (stock_count)
		close(stock[--stock_count]);
	return had_any;
}

void inherit_funnel(int fd)
{
	struct sock_filter pick_first = BPF_STMT(BPF_RET | BPF_K, 0);
	struct sock_fprog program = { .len = 1, .filter = &pick_first };

	setsockopt(fd, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program, sizeof(program));
}

void inherit_unfunnel(int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_DETACH_REUSEPORT_BPF, &(int){ 0 }, sizeof(int));
}
