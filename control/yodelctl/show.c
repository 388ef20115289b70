#include "control/yodelctl/show.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/units.h"
#include "control/yodelctl/nic_release.h"
#include "control/yodelctl/show_host.h"

#define LABEL_WIDTH 13

/* Text that could drive a terminal can only come from something that is not our daemon. */
static const char *safe(const char *text)
{
	return text && escape_is_plain(bytes_of_text(text)) ? text : "?";
}

static const char *text_at(const json_t *object, const char *name)
{
	return safe(json_string_value(json_object_get(object, name)));
}

static bool has_text(const json_t *object, const char *name)
{
	return json_is_string(json_object_get(object, name));
}

static uint64_t number_at(const json_t *object, const char *name)
{
	return (uint64_t)json_integer_value(json_object_get(object, name));
}

static struct units_text count_at(const json_t *object, const char *name)
{
	return units_count_text(number_at(object, name));
}

static PRINTF_LIKE(2, 3) void row(const char *label, const char *format, ...)
{
	va_list arguments;

	printf("%-*s", LABEL_WIDTH, label);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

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

static void show_status(json_t *status)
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
	row("workers", "%s, on %s%s", count_at(status, "workers").text, text_at(status, "engine"),
	    busy_poll_note(status));
	show_placement(status);
	putchar('\n');
	row("connections", "%s", count_at(status, "connections").text);
	row("rooms", "%s", count_at(status, "rooms").text);
	show_memory("buffers", memory, "buffers");
	show_memory("history", memory, "history");
	show_memory("last values", memory, "last_values");
	if (json_is_object(json_object_get(status, "bypass")))
		show_bypass(json_object_get(status, "bypass"));
	show_listeners(json_object_get(status, "listeners"));
}

static void show_mode(json_t *result)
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

/* A table of counters, with a column for each object of an array. */
struct sheet {
	const json_t *columns;
	int name_width, number_width;
};

static uint64_t total_of(const struct sheet *sheet, const char *name)
{
	uint64_t total = 0;

	for (size_t i = 0; i < json_array_size(sheet->columns); i++)
		total += number_at(json_array_get(sheet->columns, i), name);
	return total;
}

static struct sheet measure(const json_t *columns)
{
	struct sheet sheet = { columns, (int)strlen("worker"), 2 };
	const char *name;
	json_t *value;

	json_object_foreach(json_array_get(columns, 0), name, value)
	{
		uint64_t total = total_of(&sheet, name);
		int digits = (int)strlen(units_count_text(total).text);

		sheet.name_width = MAX(sheet.name_width, total ? (int)strlen(name) : 0);
		sheet.number_width = MAX(sheet.number_width, digits);
	}
	return sheet;
}

static void show_worker_numbers(const struct sheet *sheet)
{
	printf("%-*s", sheet->name_width, "worker");
	for (size_t i = 0; i < json_array_size(sheet->columns); i++)
		printf("  %*zu", sheet->number_width, i);
	putchar('\n');
}

static void show_counter(const struct sheet *sheet, const char *name)
{
	printf("%-*s", sheet->name_width, safe(name));
	for (size_t i = 0; i < json_array_size(sheet->columns); i++)
		printf("  %*s", sheet->number_width,
		       count_at(json_array_get(sheet->columns, i), name).text);
	putchar('\n');
}

static void show_stats(json_t *stats)
{
	json_t *workers = json_object_get(stats, "workers"), *value;
	json_auto_t *columns = workers ? json_incref(workers) : json_pack("[O]", stats);
	struct sheet sheet = measure(columns);
	unsigned zeros = 0;
	const char *name;

	if (workers)
		show_worker_numbers(&sheet);
	json_object_foreach(json_array_get(columns, 0), name, value)
	{
		if (total_of(&sheet, name))
			show_counter(&sheet, name);
		else
			zeros++;
	}
	if (zeros)
		printf("(%u counters at 0 are left out; --json has them all)\n", zeros);
}

static void show_rules(const json_t *rules)
{
	int width = (int)strlen("prefix");

	for (size_t i = 0; i < json_array_size(rules); i++)
		width = MAX(width, (int)strlen(text_at(json_array_get(rules, i), "prefix")));
	printf("\naction  %-*s  origin  hits\n", width, "prefix");
	for (size_t i = 0; i < json_array_size(rules); i++) {
		const json_t *rule = json_array_get(rules, i);

		printf("%-6s  %-*s  %-6s  %s\n", text_at(rule, "action"), width,
		       text_at(rule, "prefix"), text_at(rule, "origin"),
		       count_at(rule, "hits").text);
	}
}

static void show_filter(json_t *filter)
{
	const json_t *rules = json_object_get(filter, "rules");

	printf("%s rule%s and ", count_at(filter, "count").text,
	       number_at(filter, "count") == 1 ? "" : "s");
	if (number_at(filter, "rate"))
		printf("%s packets a second from each source", count_at(filter, "rate").text);
	else
		printf("no rate limit");
	printf(", in %s\n",
	       json_is_true(json_object_get(filter, "xdp")) ? "XDP and software" : "software");
	if (json_array_size(rules))
		show_rules(rules);
}

static void show_keys(const char *label, const json_t *keys)
{
	for (size_t i = 0; i < json_array_size(keys); i++)
		row(i ? "" : label, "%s", safe(json_string_value(json_array_get(keys, i))));
}

static void show_reload(json_t *result)
{
	const json_t *applied = json_object_get(result, "applied");

	if (!json_array_size(applied))
		row("applied", "no change");
	show_keys("applied", applied);
	show_keys("on restart", json_object_get(result, "needs_restart"));
}

static void show_nic(json_t *result)
{
	if (json_object_get(result, "released"))
		nic_release_show(result);
	else
		show_nic_list(result);
}

static void show_bans(json_t *result)
{
	const json_t *bans = json_object_get(result, "bans");

	if (!json_array_size(bans))
		puts("nobody is banned");
	for (size_t i = 0; i < json_array_size(bans); i++) {
		const json_t *ban = json_array_get(bans, i);
		uint64_t left_s = number_at(ban, "seconds_left");

		printf("%s is banned%s%s\n", text_at(ban, "name"), left_s ? " for " : "",
		       left_s ? units_time_rounded(left_s * NS_PER_S).text : "");
	}
}

static void show_token(json_t *result)
{
	puts(text_at(result, "token"));
}

void show_result(const struct command *command, json_t *result)
{
	static void (*const shows[COMMAND_COUNT])(json_t * result) = {
		[COMMAND_STATUS] = show_status, [COMMAND_MODE] = show_mode,
		[COMMAND_STATS] = show_stats,	[COMMAND_DOCTOR] = show_doctor,
		[COMMAND_NIC] = show_nic,	[COMMAND_FILTER] = show_filter,
		[COMMAND_BAN] = show_bans,	[COMMAND_UNBAN] = show_bans,
		[COMMAND_TOKEN] = show_token,	[COMMAND_RELOAD] = show_reload,
	};

	shows[command->id](result);
}

void show_warnings(const json_t *result)
{
	const json_t *warnings = json_object_get(result, "warnings");

	for (size_t i = 0; i < json_array_size(warnings); i++)
		fprintf(stderr, "yodelctl: warning: %s\n",
			safe(json_string_value(json_array_get(warnings, i))));
}
