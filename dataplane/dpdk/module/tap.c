/* Gates on a TAP interface: a system call for each frame, and no module or hugepage needed.
 *
 * DPDK's own tap driver is not used, since it learns of frames by a signal, gives no descriptor to
 * sleep on, and finds its interface by a name that will change.
 */
#include "base/clock.h"
#include "dpdk/module/kernel_gate.h"

#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A look costs a system call, so a busy worker leaves an empty TAP alone for about ten of them. */
#define LOOK_INTERVAL_NS (5 * NS_PER_US)

static bool tap_give(struct kernel_gate *gate, struct rte_mbuf *frame)
{
	if (write(gate->fd, rte_pktmbuf_mtod(frame, void *), frame->data_len) < 0)
		return false;
	rte_pktmbuf_free(frame);
	gate->next_look_ns = 0; /* the kernel may have answered within the call */
	return true;
}

/* Once its interface has been deleted, a descriptor is always ready, and the worker would never
 * sleep again. Replacing it ends the watch on it, and keeps its number ours. */
static void retire(int fd)
{
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (nothing < 0)
		return;
	dup3(nothing, fd, O_CLOEXEC);
	close(nothing);
}

/* A frame too long for the buffer fills it, which makes it longer than `frame_max`. */
static struct rte_mbuf *read_frame(const struct kernel_gate *gate)
{
	struct rte_mbuf *frame = rte_pktmbuf_alloc(gate->pool);
	ssize_t len;

	if (!frame)
		return NULL;
	len = read(gate->fd, rte_pktmbuf_mtod(frame, void *), rte_pktmbuf_tailroom(frame));
	if (len > 0 && rte_pktmbuf_append(frame, (uint16_t)len))
		return frame;
	if (len < 0 && errno == EBADFD)
		retire(gate->fd);
	rte_pktmbuf_free(frame);
	return NULL;
}

static unsigned tap_take(struct kernel_gate *gate, struct rte_mbuf *frames[BURST_MAX],
			 uint64_t now_ns)
{
	unsigned count = 0;

	if (now_ns < gate->next_look_ns)
		return 0;
	while (count < BURST_MAX && (frames[count] = read_frame(gate)))
		count++;
	if (!count)
		gate->next_look_ns = now_ns + LOOK_INTERVAL_NS;
	return count;
}

static bool tap_rest(struct kernel_gate *gate)
{
	gate->next_look_ns = 0;
	return true;
}

static const struct kernel_gate_ops tap_ops = {
	.give = tap_give,
	.take = tap_take,
	.rest = tap_rest,
};

/* Returns a descriptor or -errno. */
static int open_queue(const char *interface)
{
	struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI | IFF_MULTI_QUEUE };
	int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	int failure;

	if (fd < 0)
		return -errno;
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", interface);
	if (ioctl(fd, TUNSETIFF, &request) == 0)
		return fd;
	failure = -errno;
	close(fd);
	return failure;
}

int tap_open(const char *interface, struct kernel_gate *gates, unsigned count, struct error *error)
{
	for (unsigned i = 0; i < count; i++) {
		int fd = open_queue(interface);

		if (fd < 0) {
			tap_close(gates, i);
			return error_set(
				error, fd,
				"cannot make the TAP interface %s: %s; run 'modprobe tun', "
				"and give yodeld CAP_NET_ADMIN and /dev/net/tun",
				interface, strerror(-fd));
		}
		gates[i].ops = &tap_ops;
		gates[i].fd = fd;
	}
	return 0;
}

void tap_close(struct kernel_gate *gates, unsigned count)
{
	while (count--)
		close(gates[count].fd);
}
