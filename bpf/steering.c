#include "bpf/steering.h"

#include <bpf/bpf.h>
#include <linux/if_link.h>
#include <linux/membarrier.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <steering.skel.h>

#include "base/log.h"
#include "bpf/xdp_filter.h"

/* Far longer than one poll of a driver, which is all that steering_stop() has to outlast. */
#define DRIVER_POLL_BOUND_US 20000

struct steering {
	const char *interface;
	struct steering_bpf *object;
	int link_fd;
	bool is_native;
	int cpu_count;
	struct steering_tally per_cpu[]; /* room to read the tallies into */
};

/* Our own errors say what a user needs, so libbpf's account is only for debugging. */
static PRINTF_LIKE(2, 0) int log_libbpf(enum libbpf_print_level level, const char *format,
					va_list arguments)
{
	char text[1024];

	if (level == LIBBPF_DEBUG)
		return 0;
	vsnprintf(text, sizeof(text), format, arguments);
	log_debug("%.*s", (int)strcspn(text, "\n"), text);
	return 0;
}

static int explain_load(const char *interface, int code, struct error *error)
{
	bool is_denied = code == -EPERM || code == -EACCES;

	return error_set(error, code, "%s: cannot load the XDP program: %s; %s", interface,
			 strerror(-code),
			 is_denied ? "run yodeld as root, or give it CAP_BPF, CAP_NET_ADMIN, "
				     "CAP_NET_RAW and CAP_IPC_LOCK, and on Linux 6.1 CAP_PERFMON"
				   : "it needs Linux 5.18 or later, built with CONFIG_XDP_SOCKETS");
}

static int load_object(struct steering *self, const struct xdp_filter *filter)
{
	int result;

	self->object = steering_bpf__open();
	if (!self->object)
		return -errno;
	result = filter ? xdp_filter_lend(filter, self->object->obj) : 0;
	return result ? result : steering_bpf__load(self->object);
}

int steering_load(const char *interface, const struct xdp_filter *filter,
		  struct steering **steering, struct error *error)
{
	struct steering *self;
	int cpu_count, result;

	libbpf_set_print(log_libbpf);
	cpu_count = libbpf_num_possible_cpus();
	if (cpu_count < 0)
		return error_set(error, cpu_count,
				 "%s: cannot count the CPUs for XDP: %s; mount /sys", interface,
				 strerror(-cpu_count));
	self = malloc(sizeof(*self) + (size_t)cpu_count * sizeof(self->per_cpu[0]));
	if (!self)
		return error_set(error, -ENOMEM, "%s: out of memory for XDP", interface);
	*self = (struct steering){ .interface = interface, .link_fd = -1, .cpu_count = cpu_count };
	result = load_object(self, filter);
	if (result) {
		steering_free(self);
		return explain_load(interface, result, error);
	}
	*steering = self;
	return 0;
}

int steering_program_fd(const struct steering *steering)
{
	return bpf_program__fd(steering->object->progs.yodel_steer);
}

static int refuse_to_replace(const char *interface, unsigned ifindex, struct error *error)
{
	LIBBPF_OPTS(bpf_xdp_query_opts, attached);

	if (bpf_xdp_query((int)ifindex, 0, &attached) || attached.attach_mode == XDP_ATTACHED_NONE)
		return 0;
	return error_set(error, -EBUSY,
			 "%s: another XDP program (id %u) is attached, and yodeld leaves it alone; "
			 "stop what loaded it, or run 'ip link set %s %s off'",
			 interface, attached.prog_id, interface,
			 attached.attach_mode == XDP_ATTACHED_SKB ? "xdpgeneric" : "xdp");
}

static int create_link(struct steering *self, unsigned ifindex, bool is_native)
{
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .flags = is_native ? XDP_FLAGS_DRV_MODE : XDP_FLAGS_SKB_MODE);
	int fd = bpf_link_create(steering_program_fd(self), (int)ifindex, BPF_XDP, &options);

	if (fd < 0)
		return fd;
	steering_detach(self);
	self->is_native = is_native;
	self->link_fd = fd;
	return 0;
}

/* A driver gives its reason only to netlink, and not to the maker of a link. */
static const char *attach_remedy(int code)
{
	switch (code) {
	case -ERANGE:
		return "lower the MTU of the interface, and of its peer if it is a veth, to 1500";
	case -EINVAL:
		return "its driver may need an MTU of 1500, LRO off ('ethtool -K'), or half of its "
		       "queues left free ('ethtool -L'); see 'dmesg', or stay in uring mode";
	default:
		return "see whether 'dmesg' has the driver's reason, or stay in uring mode";
	}
}

static int explain_attach(const char *interface, int code, struct error *error)
{
	return error_set(error, code, "%s: cannot attach the XDP program: %s; %s", interface,
			 strerror(-code), attach_remedy(code));
}

int steering_attach(struct steering *steering, unsigned ifindex, struct error *error)
{
	int result = refuse_to_replace(steering->interface, ifindex, error);

	if (result)
		return result;
	result = create_link(steering, ifindex, true);
	if (result == -EOPNOTSUPP) {
		log_warning("%s: its driver offers no native XDP, so generic XDP is used, which is "
			    "little faster than sockets; some offer it only with an MTU of 1500 "
			    "and LRO off, and 'yodelctl doctor' knows which have none",
			    steering->interface);
		result = create_link(steering, ifindex, false);
	}
	return result ? explain_attach(steering->interface, result, error) : 0;
}

void steering_detach(struct steering *steering)
{
	if (steering->link_fd >= 0)
		close(steering->link_fd);
	steering->link_fd = -1;
}

void steering_free(struct steering *steering)
{
	if (!steering)
		return;
	steering_detach(steering);
	steering_bpf__destroy(steering->object);
	free(steering);
}

static struct steering_key key_of(const struct endpoint *endpoint, uint16_t vlan)
{
	struct steering_key key = { .port = htons(endpoint->port), .vlan = htons(vlan) };

	memcpy(key.address, &endpoint->ip, sizeof(key.address));
	return key;
}

int steering_add_endpoint(struct steering *steering, const struct endpoint *endpoint, uint16_t vlan,
			  struct error *error)
{
	const struct steering_key key = key_of(endpoint, vlan);
	const uint8_t present = 1;
	int result;

	result = bpf_map_update_elem(bpf_map__fd(steering->object->maps.endpoints), &key, &present,
				     BPF_ANY);
	if (result)
		return error_set(
			error, result, "%s: cannot steer %s: %s; listen on fewer addresses",
			steering->interface, endpoint_text(endpoint).text, strerror(-result));
	return 0;
}

void steering_remove_endpoint(struct steering *steering, const struct endpoint *endpoint,
			      uint16_t vlan)
{
	const struct steering_key key = key_of(endpoint, vlan);

	bpf_map_delete_elem(bpf_map__fd(steering->object->maps.endpoints), &key);
}

int steering_add_socket(struct steering *steering, unsigned queue, int xsk_fd, struct error *error)
{
	int result = bpf_map_update_elem(bpf_map__fd(steering->object->maps.sockets), &queue,
					 &xsk_fd, BPF_ANY);

	if (result)
		return error_set(error, result, "%s: cannot steer to queue %u: %s",
				 steering->interface, queue, strerror(-result));
	return 0;
}

void steering_start(struct steering *steering, const uint8_t mac[ETH_ALEN], unsigned mtu)
{
	struct steering_settings *settings = &steering->object->bss->settings;

	memcpy(settings->mac, mac, sizeof(settings->mac));
	settings->frame_bytes_max = ETH_HLEN + mtu;
	__atomic_store_n(&settings->active, 1, __ATOMIC_RELEASE);
}

void steering_stop(struct steering *steering)
{
	int endpoints = bpf_map__fd(steering->object->maps.endpoints);
	struct steering_key key;

	__atomic_store_n(&steering->object->bss->settings.active, 0, __ATOMIC_SEQ_CST);
	/* A driver runs the program and delivers its redirects within one RCU read section, and
	 * this command is a grace period. A kernel booted with nohz_full refuses it. */
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0) != 0)
		usleep(DRIVER_POLL_BOUND_US);
	while (!bpf_map_get_next_key(endpoints, NULL, &key) &&
	       !bpf_map_delete_elem(endpoints, &key))
		;
}

bool steering_is_native(const struct steering *steering)
{
	return steering->is_native;
}

/* Only a definite answer counts, since either call can also fail for lack of resources. */
bool steering_has_lost_interface(const struct steering *steering)
{
	struct bpf_link_info link = { 0 };
	uint32_t size = sizeof(link);
	char name[IF_NAMESIZE];

	if (bpf_obj_get_info_by_fd(steering->link_fd, &link, &size))
		return false;
	return !link.xdp.ifindex || (!if_indextoname(link.xdp.ifindex, name) && errno == ENXIO);
}

struct steering_tally steering_tally(struct steering *steering)
{
	struct steering_tally total = { 0 };
	const uint32_t first = 0;

	if (bpf_map_lookup_elem(bpf_map__fd(steering->object->maps.tallies), &first,
				steering->per_cpu))
		return total;
	for (int cpu = 0; cpu < steering->cpu_count; cpu++) {
		total.steered += steering->per_cpu[cpu].steered;
		total.missed += steering->per_cpu[cpu].missed;
	}
	return total;
}
