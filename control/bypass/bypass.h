/* The bypass: which path carries datagrams, and the live switch between paths.
 *
 * The socket path always serves. A bypass path takes the datagrams of one device before the kernel
 * sees them, and leaves it the rest.
 *
 * Threading: the control thread makes these calls, one at a time.
 */
#pragma once

#include "dpdk/device.h"
#include "worker/worker.h"

/* As configured: each text is empty when unset, and never NULL. */
struct bypass_options {
	bool busy_polls; /* server.busy_poll is not 0 */
	const char *interface; /* bypass.interface */
	const char *dpdk_device; /* dpdk.device */
	const char *dpdk_addresses; /* dpdk.address */
	const char *dpdk_eal; /* dpdk.eal */
	const char *dpdk_interface; /* dpdk.interface */
	enum dpdk_exception dpdk_exception; /* dpdk.exception */
	uint64_t dpdk_queues; /* dpdk.queues; 0 is auto */
	uint64_t dpdk_mtu; /* dpdk.mtu */
	unsigned worker_count; /* server.workers */
};

enum bypass_path {
	BYPASS_SOCKETS,
	BYPASS_XDP,
	BYPASS_DPDK,
};

struct bypass_status {
	/* How our XDP program is attached: "native", "generic", or NULL if it is not. */
	const char *xdp_attachment;
	/* Datagrams for our listeners that the program has seen while a bypass path served: those
	 * that it gave to the bypass, and those that it had to leave to the kernel. */
	uint64_t steered, missed;

	/* The rest describes the path that serves, and is zero on BYPASS_SOCKETS. */
	const char *device; /* valid until the next switch */
	bool busy_polls;
	unsigned queues;
	bool zero_copy; /* of AF_XDP sockets, ours or DPDK's */
	bool has_taken_nic; /* from its kernel driver */
	uint64_t device_drops; /* frames lost to a full receive ring since the path opened */

	const struct dpdk_device
		*dpdk_device; /* while it is open, in any mode; until the next switch */
};

/* What a switch has to report, whether or not it succeeded. */
struct bypass_outcome {
	/* The longest that traffic can have paused. It is 0 unless a NIC changed driver or
	 * restarted its queues for zero-copy, or a switch away from dpdk.device failed. */
	uint64_t paused_ns;
	bool took_default_route; /* it took a NIC that carries one */
	struct error warning; /* for the operator; empty if there is none */
};

struct bypass;
struct bypass_nic;
struct xdp_filter;

/* Checks that the options are well formed, and that `path` could serve one of the listeners. It
 * needs no privilege and looks at no device. */
int bypass_check(const struct bypass_options *options, enum bypass_path path,
		 struct listener_set listeners, struct error *error);

/* Whether `ip` is one of dpdk.address, which the kernel does not know at start. */
bool bypass_address_is_foreign(const struct bypass_options *options, const struct ip *ip);
/* Whether dpdk.device is to have an exception interface, by which the kernel reaches it. */
bool bypass_has_exception(const struct bypass_options *options);
/* The words of dpdk.exception, and then NULL. */
extern const char *const bypass_exception_names[];

/* Loads the XDP program if there is an interface, once and for all: Linux 6.1 accepts it only with
 * CAP_PERFMON, which is too much to keep. Where it cannot, a switch that needs it says why.
 * The arguments must outlive the bypass. Each listener's port must be final. */
int bypass_open(struct bypass_nic *nic, const struct xdp_filter *filter, struct hub *hub,
		struct bypass **bypass, struct error *error);
/* Starts on BYPASS_SOCKETS, with the program attached. Where that cannot be done, a switch that
 * needs it tries again. */
void bypass_start(struct bypass *bypass, struct workers *workers);
/* Leaves the path that serves, gives back the NIC, and detaches the program, so that another
 * process can have them. Call one of these before workers_stop(). After the first, it can start
 * again. */
void bypass_stop(struct bypass *bypass);
void bypass_close(struct bypass *bypass);

/* Blocks until `path` serves. After a failure the earlier path serves again; if even that cannot
 * be reopened, the error says so and the sockets serve.
 *
 * `is_forced` takes a NIC that carries a default route, and gives one back although something that
 * has been put on it is then lost.
 * The caller prints the error, and warns that the host's firewall does not see a bypass. */
int bypass_switch(struct bypass *bypass, enum bypass_path path, bool is_forced,
		  struct bypass_outcome *outcome, struct error *error);

/* If the interface has been deleted, or moved to another network, this closes what was open on it
 * and returns true. */
bool bypass_leave_vanished(struct bypass *bypass);
/* Attaches the program to whatever has the interface's name by now, and switches to `path`. */
int bypass_return(struct bypass *bypass, enum bypass_path path, struct error *error);

/* Prepares the path that serves for other listeners, and changes nothing. After a success, the next
 * call must be bypass_conclude(), which puts them in force or forgets them. */
int bypass_propose(struct bypass *bypass, struct listener_set listeners, struct error *error);
void bypass_conclude(struct bypass *bypass, bool is_accepted);

/* Whenever the descriptor is readable, call bypass_attend(), which follows dpdk.device's link. */
int bypass_fd(const struct bypass *bypass);
void bypass_attend(struct bypass *bypass);

enum bypass_path bypass_current_path(const struct bypass *bypass);
struct bypass_status bypass_status(const struct bypass *bypass);
