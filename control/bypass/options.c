#include "control/bypass/options.h"

#include <ctype.h>
#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>

#include "control/nic/device.h"

#define BLANKS " \t"
#define SEPARATORS BLANKS ","
#define HEX_DIGITS "0123456789abcdefABCDEF"

const char *const bypass_exception_names[] = {
	[DPDK_EXCEPTION_AUTO] = "auto",
	[DPDK_EXCEPTION_VIRTIO_USER] = "virtio-user",
	[DPDK_EXCEPTION_TAP] = "tap",
	[DPDK_EXCEPTION_NONE] = "none",
	NULL,
};

static bool parse_address(const char *word, size_t len, struct station_address *address)
{
	char text[INET6_ADDRSTRLEN + sizeof("/128")];
	char *prefix = text;
	size_t digits;

	if (len >= sizeof(text))
		return false;
	snprintf(text, sizeof(text), "%.*s", (int)len, word);
	*address = (struct station_address){ .on_device = true };
	if (ip_parse(strsep(&prefix, "/"), &address->ip) || !prefix)
		return false;
	digits = strspn(prefix, "0123456789");
	address->prefix_len = (unsigned)strtoul(prefix, NULL, 10);
	return digits >= 1 && digits <= 3 && !prefix[digits] &&
	       address->prefix_len <= (ip_is_v4(&address->ip) ? 32U : 128U) &&
	       ip_is_unicast(&address->ip) && !ip_is_loopback(&address->ip);
}

int bypass_parse_addresses(const char *text, struct station_address addresses[DPDK_ADDRESSES_MAX],
			   struct error *error)
{
	int count = 0;

	for (text += strspn(text, SEPARATORS); *text; text += strspn(text, SEPARATORS)) {
		size_t len = strcspn(text, SEPARATORS);

		if (count == DPDK_ADDRESSES_MAX)
			return error_set(error, -E2BIG, "dpdk.address: give at most %d addresses",
					 DPDK_ADDRESSES_MAX);
		if (!parse_address(text, len, &addresses[count++]))
			return error_set(
				error, -EINVAL,
				"dpdk.address: '%.*s' is not a unicast address with a prefix "
				"length; write it as 192.0.2.1/24 or 2001:db8::1/64",
				(int)len, text);
		text += len;
	}
	return count;
}

bool bypass_address_is_foreign(const struct bypass_options *options, const struct ip *ip)
{
	struct station_address addresses[DPDK_ADDRESSES_MAX];
	struct error ignored; /* bypass_check() reports it */
	int count = bypass_parse_addresses(options->dpdk_addresses, addresses, &ignored);

	for (int i = 0; i < count; i++)
		if (ip_equal(&addresses[i].ip, ip))
			return true;
	return false;
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* The length of the first word that starts with one of `starts`, to which `text` then points. */
static int find_word(const char **text, const char *const *starts)
{
	for (*text += strspn(*text, BLANKS); **text; *text += strspn(*text, BLANKS)) {
		size_t len = strcspn(*text, BLANKS);

		for (const char *const *start = starts; *start; start++)
			if (starts_with(*text, *start))
				return (int)len;
		*text += len;
	}
	return 0;
}

/* DPDK would find these too late: it exits after its help, and gets only one try at starting. */
static int check_eal(const struct bypass_options *options, struct error *error)
{
	static const char *const for_cores[] = { "-h", "--he", "-c", "-l", "--lcores", NULL };
	static const char *const for_pci[] = { "-a",	   "--al",	"-b",	    "--bl",
					       "--no-pci", "--no-huge", "--legacy", NULL };
	const char *word = options->dpdk_eal;
	int len = find_word(&word, for_cores);

	if (len)
		return error_set(error, -EINVAL,
				 "dpdk.eal: leave out '%.*s'; server.cpus chooses the cores, and "
				 "'dpdk-testpmd --help' lists the options",
				 len, word);
	word = options->dpdk_eal;
	len = bypass_device_is_pci(options) ? find_word(&word, for_pci) : 0;
	if (len)
		return error_set(error, -EINVAL,
				 "dpdk.eal: leave out '%.*s'; DPDK takes only dpdk.device, and "
				 "hugepages as it needs them",
				 len, word);
	return 0;
}

bool bypass_device_is_pci(const struct bypass_options *options)
{
	return options->dpdk_device[strspn(options->dpdk_device, HEX_DIGITS)] == ':';
}

bool bypass_has_exception(const struct bypass_options *options)
{
	if (options->dpdk_exception == DPDK_EXCEPTION_AUTO)
		return bypass_device_is_pci(options);
	return *options->dpdk_device && options->dpdk_exception != DPDK_EXCEPTION_NONE;
}

static int check_pci_device(const struct bypass_options *options, int address_count,
			    struct error *error)
{
	struct pci_address address;

	if (!pci_address_parse(options->dpdk_device, &address))
		return error_set(error, -EINVAL,
				 "dpdk.device: '%s' is not a PCI address such as 0000:3b:00.1; "
				 "'yodelctl nic list' shows the NICs",
				 options->dpdk_device);
	if (!address_count && !*options->interface)
		return error_set(
			error, -EINVAL,
			"dpdk.device needs addresses; set bypass.interface to the NIC's "
			"interface, or set dpdk.address if it is bound to vfio-pci already");
	if (!address_count && !bypass_has_exception(options))
		return error_set(error, -EINVAL,
				 "dpdk.exception = none would leave the addresses of %s nowhere to "
				 "go; set it to auto",
				 options->interface);
	return 0;
}

static int check_virtual_device(const struct bypass_options *options, int address_count,
				struct error *error)
{
	const char *device = options->dpdk_device;

	if (!starts_with(device, "net_") || starts_with(device, "net_af_xdp"))
		return error_set(error, -EINVAL,
				 "dpdk.device: '%s' is neither a PCI address nor a virtual device "
				 "such as net_memif0,role=server; for a kernel interface, leave it "
				 "empty and set bypass.interface",
				 device);
	if (!address_count)
		return error_set(error, -EINVAL,
				 "dpdk.device has no kernel interface to take an address from; set "
				 "dpdk.address, as in 192.0.2.1/24");
	if (options->dpdk_exception == DPDK_EXCEPTION_VIRTIO_USER)
		return error_set(
			error, -EINVAL,
			"dpdk.exception = virtio-user is for a PCI device, whose frames are "
			"in hugepages; set it to tap");
	return 0;
}

/* Narrower than the kernel's rule, since the name goes among a DPDK driver's arguments. */
static bool is_plain_name(const char *name)
{
	size_t len = 0;

	while (isalnum((unsigned char)name[len]) || (len && name[len] && strchr("-_.", name[len])))
		len++;
	return len && len < IF_NAMESIZE && !name[len];
}

static int check_device(const struct bypass_options *options, int address_count,
			struct error *error)
{
	if (!*options->dpdk_device && address_count)
		return error_set(
			error, -EINVAL,
			"dpdk.address is for a device with no kernel interface; set "
			"dpdk.device too, or give the address to bypass.interface with 'ip'");
	if (!*options->dpdk_device)
		return 0;
	if (options->dpdk_queues > options->worker_count)
		return error_set(error, -ERANGE,
				 "dpdk.queues is %u, but each needs a worker of its own and "
				 "server.workers is %u; lower it, or set it to auto",
				 (unsigned)options->dpdk_queues, options->worker_count);
	if (bypass_has_exception(options) && !is_plain_name(options->dpdk_interface))
		return error_set(error, -EINVAL,
				 "dpdk.interface: '%s' will not do; use up to 15 letters, digits, "
				 "'-', '_' and '.', as in yodel0",
				 options->dpdk_interface);
	return bypass_device_is_pci(options) ? check_pci_device(options, address_count, error)
					     : check_virtual_device(options, address_count, error);
}

static int check_device_listeners(const struct station_address *addresses, int address_count,
				  struct listener_set listeners, struct error *error)
{
	listeners_for_each (i, listeners.bits)
		for (int j = 0; j < address_count; j++)
			if (station_can_serve(&listeners.slots[i], &addresses[j].ip))
				return 0;
	return error_set(error, -EINVAL,
			 "dpdk mode has nothing to serve, since no udp:// listener is on "
			 "dpdk.address; add one on %s to [listen]",
			 ip_text(&addresses[0].ip).text);
}

static int check_interface(const struct bypass_options *options, const char *mode,
			   struct listener_set listeners, struct error *error)
{
	if (!*options->interface)
		return error_set(error, -EINVAL,
				 "%s mode needs a network interface; set bypass.interface", mode);
	listeners_for_each (i, listeners.bits) {
		const struct ip *ip = &listeners.slots[i].endpoint.ip;

		if (station_can_serve(&listeners.slots[i], ip) &&
		    !bypass_address_is_foreign(options, ip))
			return 0;
	}
	return error_set(error, -EINVAL,
			 "%s mode has nothing to serve, since it carries only UDP, and never on "
			 "loopback; add a udp:// listener on an address of %s, or on 0.0.0.0",
			 mode, options->interface);
}

int bypass_check(const struct bypass_options *options, enum bypass_path path,
		 struct listener_set listeners, struct error *error)
{
	struct station_address addresses[DPDK_ADDRESSES_MAX];
	int count = bypass_parse_addresses(options->dpdk_addresses, addresses, error);
	int result = count < 0 ? count : check_device(options, count, error);

	if (!result)
		result = check_eal(options, error);
	if (result)
		return result;
	if (strlen(options->interface) >= IF_NAMESIZE)
		return error_set(error, -EINVAL,
				 "bypass.interface: '%s' is too long to be an interface's name; "
				 "'ip link' lists them",
				 options->interface);
	if (path == BYPASS_SOCKETS)
		return 0;
	if (bypass_uses_device(options, path) && count)
		return check_device_listeners(addresses, count, listeners, error);
	return check_interface(options, path == BYPASS_XDP ? "xdp" : "dpdk", listeners, error);
}

int bypass_check_station(const struct station *before, const struct station *after,
			 const char *device, struct error *error)
{
	if (after->served_count || !before->served_count)
		return 0;
	return error_set(error, -EINVAL,
			 "the bypass would have nothing to serve; keep a udp:// listener on an "
			 "address of %s, or run 'yodelctl mode uring' first",
			 device);
}
