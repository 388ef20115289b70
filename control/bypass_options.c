#include "control/bypass_options.h"

#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>

#define BLANKS " \t"
#define SEPARATORS BLANKS ","
#define HEX_DIGITS "0123456789abcdefABCDEF"

static bool parse_address(const char *word, size_t len, struct station_address *address)
{
	char text[INET6_ADDRSTRLEN + sizeof("/128")];
	char *prefix = text;
	size_t digits;

	if (len >= sizeof(text))
		return false;
	snprintf(text, sizeof(text), "%.*s", (int)len, word);
	if (ip_parse(strsep(&prefix, "/"), &address->ip) || !prefix)
		return false;
	digits = strspn(prefix, "0123456789");
	address->prefix_len = (unsigned)strtoul(prefix, NULL, 10);
	address->on_device = true;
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

/* DPDK would find these too late: it exits after its help, and gets only one try at starting. */
static int check_eal(const char *text, struct error *error)
{
	static const char *const refused[] = { "-h", "--he", "-c", "-l", "--lcores" };

	for (text += strspn(text, BLANKS); *text; text += strspn(text, BLANKS)) {
		size_t len = strcspn(text, BLANKS);

		for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
			if (starts_with(text, refused[i]))
				return error_set(
					error, -EINVAL,
					"dpdk.eal: leave out '%.*s'; server.cpus chooses the "
					"cores, and 'dpdk-testpmd --help' lists the options",
					(int)len, text);
		text += len;
	}
	return 0;
}

bool bypass_device_is_pci(const struct bypass_options *options)
{
	return options->dpdk_device[strspn(options->dpdk_device, HEX_DIGITS)] == ':';
}

static int check_device(const struct bypass_options *options, int address_count,
			struct error *error)
{
	const char *device = options->dpdk_device;

	if (!*device && address_count)
		return error_set(
			error, -EINVAL,
			"dpdk.address is for a device with no kernel interface; set "
			"dpdk.device too, or give the address to bypass.interface with 'ip'");
	if (!*device)
		return 0;
	if (bypass_device_is_pci(options))
		return error_set(
			error, -ENOTSUP,
			"dpdk.device: %s is a PCI address, and this version drives no PCI "
			"device; leave it empty and set bypass.interface, to run DPDK over "
			"AF_XDP on that NIC",
			device);
	if (!starts_with(device, "net_") || starts_with(device, "net_af_xdp"))
		return error_set(
			error, -EINVAL,
			"dpdk.device: '%s' is not a virtual device such as "
			"net_memif0,role=server; for a kernel interface, leave it empty and "
			"set bypass.interface",
			device);
	if (!address_count)
		return error_set(error, -EINVAL,
				 "dpdk.device has no kernel interface to take an address from; set "
				 "dpdk.address, as in 192.0.2.1/24");
	return 0;
}

static int check_device_listeners(const struct station_address *addresses, int address_count,
				  const struct listener *listeners, unsigned listener_count,
				  struct error *error)
{
	for (unsigned i = 0; i < listener_count; i++)
		for (int j = 0; j < address_count; j++)
			if (station_can_serve(&listeners[i], &addresses[j].ip))
				return 0;
	return error_set(error, -EINVAL,
			 "dpdk mode has nothing to serve, since no udp:// listener is on "
			 "dpdk.address; add one on %s to [listen]",
			 ip_text(&addresses[0].ip).text);
}

static int check_interface(const struct bypass_options *options, const char *mode,
			   const struct listener *listeners, unsigned listener_count,
			   struct error *error)
{
	if (!*options->interface)
		return error_set(error, -EINVAL,
				 "%s mode needs a network interface; set bypass.interface", mode);
	for (unsigned i = 0; i < listener_count; i++) {
		const struct ip *ip = &listeners[i].endpoint.ip;

		if (station_can_serve(&listeners[i], ip) && !bypass_address_is_foreign(options, ip))
			return 0;
	}
	return error_set(error, -EINVAL,
			 "%s mode has nothing to serve, since it carries only UDP, and never on "
			 "loopback; add a udp:// listener on an address of %s, or on 0.0.0.0",
			 mode, options->interface);
}

int bypass_check(const struct bypass_options *options, enum bypass_path path,
		 const struct listener *listeners, unsigned listener_count, struct error *error)
{
	struct station_address addresses[DPDK_ADDRESSES_MAX];
	int count = bypass_parse_addresses(options->dpdk_addresses, addresses, error);
	int result = count < 0 ? count : check_device(options, count, error);

	if (!result)
		result = check_eal(options->dpdk_eal, error);
	if (result)
		return result;
	if (strlen(options->interface) >= IF_NAMESIZE)
		return error_set(error, -EINVAL,
				 "bypass.interface: '%s' is too long to be an interface's name; "
				 "'ip link' lists them",
				 options->interface);
	if (path == BYPASS_SOCKETS)
		return 0;
	if (bypass_uses_device(options, path))
		return check_device_listeners(addresses, count, listeners, listener_count, error);
	return check_interface(options, path == BYPASS_XDP ? "xdp" : "dpdk", listeners,
			       listener_count, error);
}
