#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "control/yodelctl/fields.h"
#include "control/yodelctl/show.h"

static void show_uptime(uint64_t seconds)
{
	unsigned minutes = seconds / 60 % 60, hours = seconds / 3600 % 24;

	if (seconds >= UINT64_C(24) * 3600)
		row("uptime", "%" PRIu64 "d %uh %um", seconds / 3600 / 24, hours, minutes);
	else if (hours)
		row("uptime", "%uh %um", hours, minutes);
	else if (minutes)
		row("uptime", "%um %" PRIu64 "s", minutes, seconds % 60);
	else
		row("uptime", "%" PRIu64 "s", seconds);
}

static void show_memory(const char *label, const json_t *memory, const char *name)
{
	const json_t *use = json_object_get(memory, name);

	row(label, "%s of %s", units_size_rounded(number_at(use, "used_bytes")).text,
	    units_size_rounded(number_at(use, "limit_bytes")).text);
}

static const char *busy_poll_note(const json_t *object)
{
	return json_is_true(json_object_get(object, "busy_poll")) ? ", busy polling" : "";
}

static void show_dpdk_device(const json_t *device)
{
	bool is_up = json_is_true(json_object_get(device, "link_up"));

	row("driver", "%s, MAC %s, MTU %s", text_at(device, "driver"), text_at(device, "mac"),
	    count_at(device, "mtu").text);
	if (number_at(device, "speed_mbps"))
		row("link", "up, %s Mbit/s", count_at(device, "speed_mbps").text);
	else
		row("link", "%s", is_up ? "up" : "down");
	if (has_text(device, "interface"))
		row("exception", "%s, as %s", text_at(device, "exception"),
		    text_at(device, "interface"));
	else
		row("exception", "none");
}

static void show_bypass(const json_t *bypass)
{
	bool is_zero_copy = json_is_true(json_object_get(bypass, "zero_copy"));

	putchar('\n');
	if (has_text(bypass, "xdp_attachment"))
		row("XDP program", "on %s, %s", text_at(bypass, "interface"),
		    text_at(bypass, "xdp_attachment"));
	else if (json_is_true(json_object_get(bypass, "nic_taken")))
		row("NIC", "taken from the kernel, whose %s is the exception interface",
		    text_at(bypass, "interface"));
	else if (has_text(bypass, "interface"))
		row("XDP program", "not attached to %s", text_at(bypass, "interface"));
	if (has_text(bypass, "device")) {
		row("bypass", "%s%s%s", text_at(bypass, "device"),
		    is_zero_copy ? ", zero-copy" : "", busy_poll_note(bypass));
		row("queues", "%s", count_at(bypass, "queues").text);
		row("device drops", "%s", count_at(bypass, "device_drops").text);
	} else {
		row("bypass", "off");
	}
	if (json_is_object(json_object_get(bypass, "dpdk_device")))
		show_dpdk_device(json_object_get(bypass, "dpdk_device"));
	if (has_text(bypass, "xdp_attachment"))
		row("datagrams", "%s took the bypass, %s missed it (%.3g%%)",
		    count_at(bypass, "steered").text, count_at(bypass, "missed").text,
		    100 * json_number_value(json_object_get(bypass, "missed_share")));
}

static void show_cluster(const json_t *cluster)
{
	putchar('\n');
	row("cluster", "%s, as %s, on the stream %s", text_at(cluster, "state"),
	    text_at(cluster, "name"), text_at(cluster, "stream"));
	if (has_text(cluster, "trouble"))
		row("TROUBLE", "%s", text_at(cluster, "trouble"));
	if (has_text(cluster, "server"))
		row("NATS", "%s, round trip %s, subscriptions %s", text_at(cluster, "server"),
		    units_time_rounded(number_at(cluster, "round_trip_ns")).text,
		    count_at(cluster, "subscriptions").text);
	row("nodes", "%s", count_at(cluster, "nodes").text);
	row("lag", "%s records, %s", count_at(cluster, "lag_records").text,
	    units_time_rounded(number_at(cluster, "lag_ns")).text);
	row("queued", "%s", size_at(cluster, "queued_bytes").text);
}

static void show_listeners(const json_t *listeners)
{
	for (size_t i = 0; i < json_array_size(listeners); i++) {
		const json_t *listener = json_array_get(listeners, i);

		if (i == 0)
			putchar('\n');
		row(text_at(listener, "service"), "%s", text_at(listener, "url"));
	}
}

static void show_placement(const json_t *status)
{
	const json_t *cpus = json_object_get(status, "cpus");

	printf("%-*s", LABEL_WIDTH, "CPUs");
	for (size_t i = 0; i < json_array_size(cpus); i++)
		printf("%s%" JSON_INTEGER_FORMAT, i ? "," : "",
		       json_integer_value(json_array_get(cpus, i)));
	if (json_is_integer(json_object_get(status, "numa_node")))
		printf("; the NIC is on node %" PRIu64, number_at(status, "numa_node"));
	putchar('\n');
}

/* Root's capabilities would fill the screen. */
static void show_user(const json_t *status)
{
	const json_t *capabilities = json_object_get(status, "capabilities");
	size_t count = json_array_size(capabilities);

	printf("%-*s%s", LABEL_WIDTH, "user", text_at(status, "user"));
	if (number_at(status, "uid")) {
		printf(", with%s", count ? "" : " no capabilities");
		for (size_t i = 0; i < count; i++)
			printf(" %s", safe(json_string_value(json_array_get(capabilities, i))));
	}
	putchar('\n');
}

void show_status(json_t *status)
{
	const json_t *memory = json_object_get(status, "memory");

	row("yodeld", "%s, pid %" PRIu64, text_at(status, "version"), number_at(status, "pid"));
	show_uptime(number_at(status, "uptime_seconds"));
	show_user(status);
	row("mode", "%s", text_at(status, "mode"));
	if (number_at(status, "revert_seconds"))
		row("ON TRIAL", "undone in %" PRIu64 " s, unless you run 'yodelctl mode confirm'",
		    number_at(status, "revert_seconds"));
	if (has_text(status, "fallback_reason"))
		row("FALLBACK", "%s", text_at(status, "fallback_reason"));
	if (json_is_object(json_object_get(status, "drain")))
		show_drain(status);
	row("workers", "%s, on %s%s", count_at(status, "workers").text, text_at(status, "engine"),
	    busy_poll_note(status));
	show_placement(status);
	show_log(json_object_get(status, "log"));
	putchar('\n');
	row("connections", "%s", count_at(status, "connections").text);
	row("rooms", "%s", count_at(status, "rooms").text);
	show_memory("buffers", memory, "buffers");
	show_memory("history", memory, "history");
	show_memory("last values", memory, "last_values");
	if (json_is_object(json_object_get(status, "bypass")))
		show_bypass(json_object_get(status, "bypass"));
	if (json_is_object(json_object_get(status, "cluster")))
		show_cluster(json_object_get(status, "cluster"));
	show_listeners(json_object_get(status, "listeners"));
	show_drift(json_object_get(status, "drift"));
}

void show_mode(json_t *result)
{
	const char *mode = text_at(result, "mode"), *previous = text_at(result, "previous");
	uint64_t paused_ns = number_at(result, "paused_ns");

	if (strcmp(mode, previous) == 0)
		printf("%s", mode);
	else
		printf("switched from %s to %s", previous, mode);
	if (paused_ns)
		printf("; traffic paused for %s", units_time_rounded(paused_ns).text);
	putchar('\n');
	if (number_at(result, "revert_seconds"))
		printf("run 'yodelctl mode confirm' within %" PRIu64
		       " s, or the switch is undone\n",
		       number_at(result, "revert_seconds"));
}
