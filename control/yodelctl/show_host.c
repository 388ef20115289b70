#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "control/yodelctl/fields.h"
#include "control/yodelctl/nic_release.h"
#include "control/yodelctl/show.h"

#define RESULT_WIDTH 9
#define NAME_WIDTH 19
#define INDENT (RESULT_WIDTH + NAME_WIDTH)
#define NIC_ROW "%-13s %-10s %-16s %-12s %-5s %s\n"

static const char *text_of(const json_t *object, const char *name)
{
	const char *text = json_string_value(json_object_get(object, name));

	return text ? text : "-";
}

/* A command stays on one line, to be copied. */
static void show_check(const json_t *check)
{
	const char *result = text_of(check, "result");

	printf("%-*s%-*s", RESULT_WIDTH, strcmp(result, "failed") == 0 ? "FAILED" : result,
	       NAME_WIDTH, text_of(check, "name"));
	print_wrapped(INDENT, text_of(check, "finding"));
	if (json_is_string(json_object_get(check, "command")))
		printf("%*s%s\n", INDENT, "as root: ", text_of(check, "command"));
}

static void print_names(const char *introduction, const json_t *names)
{
	for (size_t i = 0; i < json_array_size(names); i++)
		printf("%s%s", i ? ", " : introduction,
		       json_string_value(json_array_get(names, i)));
}

static void show_verdict(const char *name, const json_t *mode)
{
	const json_t *runs = json_object_get(mode, "runs");

	printf("%-*s %s", RESULT_WIDTH, name,
	       json_is_true(runs)    ? "can run"
	       : json_is_false(runs) ? "cannot run"
				     : "may run");
	print_names("; failed: ", json_object_get(mode, "failed"));
	print_names("; unseen: ", json_object_get(mode, "unseen"));
	putchar('\n');
}

void show_doctor(json_t *report)
{
	const json_t *checks = json_object_get(report, "checks");
	const char *name;
	json_t *mode;

	for (size_t i = 0; i < json_array_size(checks); i++)
		show_check(json_array_get(checks, i));
	putchar('\n');
	json_object_foreach(json_object_get(report, "modes"), name, mode) show_verdict(name, mode);
	puts("\ndpdk runs over AF_XDP, and dpdk-pci takes the NIC that dpdk.device names.");
	if (json_is_null(json_object_get(report, "interface")) &&
	    json_is_null(json_object_get(report, "device")))
		puts("No NIC was looked at: name one of those that 'yodelctl nic list' shows.");
}

struct cell {
	char text[24];
};

static struct cell index_of(const json_t *nic, const char *name)
{
	const json_t *index = json_object_get(nic, name);
	struct cell cell = { "-" };

	if (json_is_integer(index))
		snprintf(cell.text, sizeof(cell.text), "%" JSON_INTEGER_FORMAT,
			 json_integer_value(index));
	return cell;
}

static void show_nic_list(json_t *list)
{
	const json_t *nics = json_object_get(list, "nics");

	printf(NIC_ROW, "DEVICE", "ID", "INTERFACE", "DRIVER", "NODE", "IOMMU GROUP");
	for (size_t i = 0; i < json_array_size(nics); i++) {
		const json_t *nic = json_array_get(nics, i);

		printf(NIC_ROW, text_of(nic, "device"), text_of(nic, "id"),
		       text_of(nic, "interface"), text_of(nic, "driver"),
		       index_of(nic, "numa_node").text, index_of(nic, "iommu_group").text);
	}
}

void show_nic(json_t *result)
{
	if (json_object_get(result, "released"))
		nic_release_show(result);
	else
		show_nic_list(result);
}
