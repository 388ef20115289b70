/* A kernel interface, through an AF_XDP socket on each of its receive queues. */
#include <bpf/bpf.h>
#include <errno.h>
#include <glob.h>
#include <net/if.h>
#include <stdio.h>

#include <bench_replies.skel.h>

#include "control/bypass/interface.h"
#include "tests/bench/raw/device.h"
#include "xsk/xsk_queue.h"
#include "xsk/xsk_socket.h"

static size_t count_queues(const char *interface)
{
	char pattern[sizeof("/sys/class/net//queues/rx-*") + IF_NAMESIZE];
	glob_t found = { 0 };
	size_t count;

	snprintf(pattern, sizeof(pattern), "/sys/class/net/%s/queues/rx-*", interface);
	glob(pattern, 0, NULL, &found);
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

/* The device chooses the queue that a reply comes by, so it takes them all. */
static int open_queues(struct device *device, const char *interface, struct error *error)
{
	size_t count = count_queues(interface);
	struct interface found;
	int failure = interface_inspect(interface, &found, error);

	if (failure)
		return failure;
	if (!count || count > DEVICE_QUEUES_MAX)
		return error_set(error, -ERANGE,
				 "%s: /sys shows %zu receive queues; set 1 to %d with 'ethtool -L'",
				 interface, count, DEVICE_QUEUES_MAX);
	for (unsigned i = 0; i < count; i++) {
		failure = xsk_queue_open(
			&(struct xsk_interface){ interface, device->mtu, found.is_veth }, i,
			&device->queues[i], error);
		if (failure)
			return failure;
		device->queue_count++;
	}
	device->kind = xsk_is_zero_copy(device->queues[0]->xsk_fd) ? "xdp-zero-copy" : "xdp-copy";
	return 0;
}

static int load_program(struct bench_replies_bpf *program, const struct device *device)
{
	int failure;

	memcpy(program->rodata->server_ip, &device->server.ip, sizeof(device->server.ip));
	program->rodata->server_port = device->server.port;
	program->rodata->first_port = FIRST_FLOW_PORT;
	program->rodata->flow_count = (uint16_t)device->flow_count;
	bpf_map__set_max_entries(program->maps.sockets, device->queue_count);
	failure = bench_replies_bpf__load(program);
	for (unsigned i = 0; !failure && i < device->queue_count; i++)
		failure = bpf_map_update_elem(bpf_map__fd(program->maps.sockets), &i,
					      &device->queues[i]->xsk_fd, BPF_ANY);
	return failure;
}

/* Only the link's descriptor holds the program, so it goes however this process ends. Returns that
 * descriptor, or a negative errno. */
static int attach_program(const struct device *device, unsigned ifindex)
{
	struct bench_replies_bpf *program = bench_replies_bpf__open();
	int result = program ? load_program(program, device) : -errno;

	if (program && !result)
		result = bpf_link_create(bpf_program__fd(program->progs.yodel_bench), (int)ifindex,
					 BPF_XDP, NULL);
	bench_replies_bpf__destroy(program);
	return result;
}

int device_open_xdp(struct device *device, const struct plan *plan, struct error *error)
{
	const char *interface = plan->xdp_interface;
	unsigned ifindex = if_nametoindex(interface);
	int result;

	if (!ifindex)
		return error_set(error, -ENODEV, "%s: no such interface; 'ip link' lists them",
				 interface);
	libbpf_set_print(NULL);
	result = device_find_path(device, plan, ifindex, error);
	if (!result)
		result = open_queues(device, interface, error);
	if (result)
		return result;
	result = attach_program(device, ifindex);
	if (result < 0)
		return error_set(error, result,
				 "%s: cannot attach the XDP program: %s; it needs root, and an "
				 "interface that has none",
				 interface, strerror(-result));
	device->link_fd = result;
	return 0;
}
