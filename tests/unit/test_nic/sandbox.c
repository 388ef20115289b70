#include "tests/unit/test_nic/sandbox.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

struct netlink netlink;

void sandbox_enter(void)
{
	struct error error;

	if (geteuid() != 0 || unshare(CLONE_NEWNET | CLONE_NEWNS)) {
		print_message("needs root\n");
		skip();
	}
	assert_int_equal(mount("none", "/", NULL, MS_REC | MS_SLAVE, NULL), 0);
	assert_int_equal(mount("sysfs", "/sys", "sysfs", MS_RDONLY, NULL), 0);
	assert_int_equal(mount("tmpfs", "/run", "tmpfs", 0, NULL), 0);
	assert_int_equal(netlink_open(&netlink, &error), 0);
	shell("echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad; ip link set lo up\n"
	      "for name in nic0 other; do\n"
	      "  ip link add $name up type veth peer name $name-peer; ip link set $name-peer up\n"
	      "done\n"
	      "ip address add 192.0.2.1/24 dev nic0; ip address add 2001:db8::1/64 dev nic0 nodad\n"
	      "ip address add 203.0.113.1/24 dev other\n"
	      "ip address add 2001:db8:f::1/64 dev other nodad");
}

struct output shell(const char *script)
{
	struct output output = { "" };
	char command[4096];
	FILE *pipe;

	snprintf(command, sizeof(command), "set -e; PATH=$PATH:/usr/sbin:/sbin; %s", script);
	pipe = popen(command, "r"); /* NOLINT(cert-env33-c): the scripts are the tests' own */
	assert_non_null(pipe);
	assert_in_range(fread(output.text, 1, sizeof(output.text), pipe), 0,
			sizeof(output.text) - 1);
	assert_int_equal(pclose(pipe), 0);
	return output;
}

const struct stack *stack_of(const char *interface)
{
	static struct stack *stack;
	struct error error;

	free(stack);
	assert_int_equal(stack_read(&netlink, if_nametoindex(interface), &stack, &error), 0);
	return stack;
}

struct snapshot snapshot_of(const char *interface)
{
	struct snapshot snapshot = { 0 };
	struct error error;

	assert_int_equal(snapshot_take(&netlink, stack_of(interface), &snapshot, &error), 0);
	return snapshot;
}

int main(void)
{
	return run_move_cases() + run_vetting_cases() + run_record_cases() + run_edge_cases();
}
