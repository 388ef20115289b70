/* Runs DPDK's af_xdp driver behind our own XDP program.
 *
 * The driver has no setting for that, so this file overrides three of libxdp's functions for it.
 * They must be in the program and not in the module, or libxdp's own would be found first. For any
 * other caller they do just what libxdp's do.
 */
#include <dlfcn.h>
#include <linux/if_xdp.h>
#include <stdio.h>
#include <xdp/xsk.h>

#include "dpdk/module.h"
#include "xsk/xsk_socket.h"

#define OVERRIDE __attribute__((visibility("default")))
#define libxdp(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

/* What the driver made for one queue. */
struct driver_socket {
	bool must_copy;
	struct xsk_umem *umem; /* NULL once it is deleted */
	void *umem_record; /* the driver's own, which begins with the pointer to the UMEM */
	int fd;
	int failure;
};

static struct driver_socket driver_sockets[DPDK_QUEUES_MAX];
static _Thread_local struct driver_socket *opening;

OVERRIDE int xsk_umem__create(struct xsk_umem **umem, void *umem_area, __u64 size,
			      struct xsk_ring_prod *fill, struct xsk_ring_cons *comp,
			      const struct xsk_umem_config *config)
{
	int result = libxdp(xsk_umem__create)(umem, umem_area, size, fill, comp, config);

	if (opening) {
		opening->umem = result ? NULL : *umem;
		opening->umem_record = umem;
		opening->failure = result;
	}
	return result;
}

OVERRIDE int xsk_umem__delete(struct xsk_umem *umem)
{
	for (unsigned i = 0; i < DPDK_QUEUES_MAX; i++)
		if (umem && driver_sockets[i].umem == umem)
			driver_sockets[i].umem = NULL;
	return libxdp(xsk_umem__delete)(umem);
}

OVERRIDE int xsk_socket__create(struct xsk_socket **xsk, const char *ifname, __u32 queue_id,
				struct xsk_umem *umem, struct xsk_ring_cons *rx,
				struct xsk_ring_prod *tx, const struct xsk_socket_config *config)
{
	__typeof__(&xsk_socket__create) create = libxdp(xsk_socket__create);
	struct xsk_socket_config ours;
	unsigned attempts = 0;

	if (!opening)
		return create(xsk, ifname, queue_id, umem, rx, tx, config);
	ours = *config;
	ours.libxdp_flags |= XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD;
	/* The driver answers a fill ring's call for a wake-up by blocking for up to a second. */
	ours.bind_flags &= (__u16)~XDP_USE_NEED_WAKEUP;
	ours.bind_flags |= opening->must_copy ? XDP_COPY : 0;
	do {
		opening->failure = create(xsk, ifname, queue_id, umem, rx, tx, &ours);
	} while (xsk_wait_to_rebind(opening->failure, &attempts));
	if (!opening->failure)
		opening->fd = xsk_socket__fd(*xsk);
	return opening->failure;
}

/* DPDK 22.11 miscounts a UMEM's users and never frees it, which would keep the queue bound. */
static void free_what_the_driver_left(void *context)
{
	struct driver_socket *socket = context;

	if (!socket->umem)
		return;
	xsk_umem__delete(socket->umem);
	dpdk_module()->free(socket->umem_record);
}

int dpdk_open_interface(const struct xsk_interface *interface, unsigned index, struct queue **queue,
			struct error *error)
{
	struct driver_socket *socket = &driver_sockets[index];
	char device[128];
	const struct dpdk_af_xdp_setup setup = {
		.device = device,
		.closed = free_what_the_driver_left,
		.context = socket,
	};
	int result;

	/* A port for each queue, since the driver takes a veth to have only one. Its busy polling
	 * would cost a system call for every look at an empty ring. */
	snprintf(device, sizeof(device), "net_af_xdp%u,iface=%s,start_queue=%u,busy_budget=0",
		 index, interface->name, index);
	*socket = (struct driver_socket){ .must_copy = interface->must_copy };
	opening = socket;
	result = dpdk_module()->open_af_xdp(&setup, queue, error);
	opening = NULL;
	if (result) {
		free_what_the_driver_left(socket);
		return socket->failure ? xsk_explain(interface->name, index, socket->failure, error)
				       : result;
	}
	(*queue)->xsk_fd = socket->fd;
	return 0;
}
