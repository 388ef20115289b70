/* The record and its lock. Its device does not exist, and /sys is read-only besides. */
#include "control/nic/record.h"

#include <errno.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "control/nic/helper.h"
#include "control/nic/release.h"
#include "control/nic/replay.h"
#include "tests/unit/test_nic/sandbox.h"

#define DEVICE "ffff:ff:1f.7"
#define FILE_NAME RECORD_FOLDER "/" DEVICE ".json"

static const struct pci_address device = { DEVICE };
static struct error error;

static int write_record(void)
{
	struct record record = {
		.device = device, .daemon = getpid(), .driver = "ice", .channels = { .combined = 4 }
	};
	int lock_fd;

	sandbox_enter();
	lock_fd = record_open_lock(&device, &error);
	record.snapshot = snapshot_of("nic0");
	assert_int_equal(record_write(&record, &error), 0);
	snapshot_clear(&record.snapshot);
	return lock_fd;
}

static int read_record(void)
{
	struct record record;
	int result = record_read(&device, &record, &error);

	snapshot_clear(&record.snapshot);
	return result;
}

static void note_release(void *noted, UNUSED const struct pci_address *address,
			 enum release_outcome outcome, const char *text)
{
	*(int *)noted = (int)outcome;
	error_format(&error, "%s", text);
}

static int release(void)
{
	int outcome = -1;

	release_abandoned_nics(note_release, &outcome);
	return outcome;
}

static void restore_from_record(void)
{
	struct record record;

	assert_int_equal(record_read(&device, &record, &error), 0);
	assert_string_equal(record.driver, "ice");
	assert_int_equal(record.channels.combined, 4);
	shell("ip link delete nic0; ip link add eth7 type veth");
	assert_int_equal(
		replay_snapshot(&netlink, &record.snapshot, if_nametoindex("eth7"), &error), 0);
	assert_contains(shell("ip route").text, "192.0.2.0/24 dev nic0");
	snapshot_clear(&record.snapshot);
}

static void a_record_is_enough_to_restore_from(UNUSED void **state)
{
	write_record();
	assert_string_equal(shell("stat -c %a " RECORD_FOLDER " " FILE_NAME).text, "700\n600\n");
	restore_from_record();
}

/* Never change this text: it is what the first release wrote. */
static void version_1_is_read(UNUSED void **state)
{
	write_record();
	shell("cat >" FILE_NAME " <<END\n"
	      "{\"version\": 1, \"boot_id\": \"$(cat /proc/sys/kernel/random/boot_id)\",\n"
	      "\"device\": \"" DEVICE "\", \"interface\": \"nic0\", \"pid\": 1,\n"
	      "\"driver\": \"ice\", \"driver_override\": \"\",\n"
	      "\"channels\": {\"rx\": 0, \"tx\": 0, \"other\": 0, \"combined\": 4},\n"
	      "\"sysctls\": {\"nic0\": {\"ipv4/arp_ignore\": \"2\"}}, \"netlink\": [\n"
	      "\"40000000100000000000000000000000000001000900000043100100000000000900"
	      "03006E6963300000000008000400780500000A0001000200000000070000\",\n"
	      "\"28000000140000000000000000000000021880000900000008000100C0000201080002"
	      "00C0000201\"]}\nEND");
	restore_from_record();
	assert_string_equal(shell("cd /sys/class/net/nic0; cat mtu address "
				  "/proc/sys/net/ipv4/conf/nic0/arp_ignore")
				    .text,
			    "1400\n02:00:00:00:00:07\n2\n");
}

static void one_from_an_earlier_boot_is_only_removed(UNUSED void **state)
{
	write_record();
	shell("sed -i 's/\"boot_id\": \"/&earlier/' " FILE_NAME);
	assert_int_equal(release(), RELEASE_STALE);
	assert_int_equal(read_record(), -ENOENT);
	assert_int_equal(release(), -1);
}

static void one_from_a_later_release_is_kept(UNUSED void **state)
{
	write_record();
	shell("sed -i 's/\"version\": 1/\"added\": true, &/' " FILE_NAME);
	assert_int_equal(read_record(), 0);
	shell("sed -i 's/\"version\": 1/\"version\": 2/' " FILE_NAME);
	assert_int_equal(release(), RELEASE_FAILED);
	assert_contains(error.text, "version 2");
	assert_int_equal(access(FILE_NAME, F_OK), 0);
}

static void damage_is_reported(UNUSED void **state)
{
	static const char *const edits[] = {
		"$d",
		"s/\"ice\"/\"..\\/ice\"/",
		"s/1f.7/1f.6/",
		"s/^  \"[0-9A-F]\\{8\\}/  \"/",
		"s/^  \"[0-9A-F]\\{8\\}/&Z/",
		"/^  \"[0-9A-F]*\",*$/d",
	};

	write_record();
	shell("cp " FILE_NAME " /run/whole");
	for (size_t i = 0; i < ARRAY_SIZE(edits); i++) {
		char script[256];

		snprintf(script, sizeof(script), "sed '%s' /run/whole >" FILE_NAME, edits[i]);
		shell(script);
		assert_int_equal(read_record(), -EBADMSG);
		assert_contains(error.text, "is damaged");
	}
}

static void a_live_daemon_keeps_its_nic(UNUSED void **state)
{
	int lock_fd = write_record();

	assert_int_equal(flock(lock_fd, LOCK_EX), 0);
	assert_int_equal(release(), RELEASE_IN_USE);
	close(lock_fd);
	assert_int_equal(release(), RELEASE_FAILED);
	assert_contains(error.text, DEVICE ": no such PCI device");
	assert_int_equal(read_record(), 0);
}

static void assert_folder_is_refused(void)
{
	assert_int_equal(release(), RELEASE_FAILED);
	assert_contains(error.text, "not a folder that only root can write to");
}

static void a_folder_that_others_can_write_to_is_not_trusted(UNUSED void **state)
{
	write_record();
	shell("chmod g+w " RECORD_FOLDER);
	assert_folder_is_refused();
	shell("chmod g-w,o+w " RECORD_FOLDER);
	assert_folder_is_refused();
}

static void another_users_folder_is_not_trusted(UNUSED void **state)
{
	write_record();
	if (chown(RECORD_FOLDER, 65534, 0)) {
		assert_int_equal(errno, EINVAL); /* a user namespace with no second user */
		print_message("needs root\n");
		skip();
	}
	assert_folder_is_refused();
}

static void the_helper_does_nothing_out_of_turn(UNUSED void **state)
{
	struct custody_report report;
	struct helper helper;

	sandbox_enter();
	assert_int_equal(helper_start(&helper, &device, "nic0", &error), 0);
	assert_int_equal(helper_ask(&helper, HELPER_FURNISH, &report), -ENODEV);
	assert_int_equal(helper_ask(&helper, HELPER_GIVE_BACK + 1, &report), -EINVAL);
	assert_int_equal(helper_ask(&helper, HELPER_TAKE, &report), -ENODEV);
	assert_int_equal(helper_ask(&helper, HELPER_GIVE_BACK, &report), 0);
	assert_int_equal(helper_check(&helper, &error), 0);
	helper_stop(&helper);
	assert_int_equal(read_record(), -ENOENT);
}

int run_record_cases(void)
{
	const struct CMUnitTest record[] = {
		cmocka_unit_test(a_record_is_enough_to_restore_from),
		cmocka_unit_test(version_1_is_read),
		cmocka_unit_test(one_from_an_earlier_boot_is_only_removed),
		cmocka_unit_test(one_from_a_later_release_is_kept),
		cmocka_unit_test(damage_is_reported),
		cmocka_unit_test(a_live_daemon_keeps_its_nic),
		cmocka_unit_test(a_folder_that_others_can_write_to_is_not_trusted),
		cmocka_unit_test(another_users_folder_is_not_trusted),
		cmocka_unit_test(the_helper_does_nothing_out_of_turn),
	};

	return cmocka_run_group_tests(record, NULL, NULL);
}
