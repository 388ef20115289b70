#include "control/nic/record.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/nic/sysfs.h"

#define RECORD_VERSION 1
#define DRIVER_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_- "

struct path {
	char text[sizeof(RECORD_FOLDER "/.draft") + sizeof(struct pci_address)];
};

static struct path path_of(const struct pci_address *device, const char *suffix)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), RECORD_FOLDER "/%s%s", device->text, suffix);
	return path;
}

static struct sysfs_text boot_id(void)
{
	return sysfs_read("/proc/sys/kernel/random/boot_id");
}

/* Root acts on what a record says, so nobody else may have written it. */
static int prepare_folder(struct error *error)
{
	struct stat status;

	if ((mkdir(RECORD_FOLDER, 0700) && errno != EEXIST) || lstat(RECORD_FOLDER, &status))
		return error_set(error, -errno, "cannot make " RECORD_FOLDER ": %m");
	if (!S_ISDIR(status.st_mode) || status.st_uid != 0 || status.st_mode & (S_IWGRP | S_IWOTH))
		return error_set(error, -EPERM,
				 RECORD_FOLDER " is not a folder that only root can write to; see "
					       "who made it, and remove it");
	return 0;
}

/* For reading only, since the daemon keeps the descriptor when it gives up root. */
int record_open_lock(const struct pci_address *device, struct error *error)
{
	struct path path = path_of(device, ".lock");
	int fd, result = prepare_folder(error);

	if (result)
		return result;
	fd = open(path.text, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	return fd >= 0 ? fd : error_set(error, -errno, "cannot open %s: %m", path.text);
}

static json_t *encode_messages(const struct snapshot *snapshot)
{
	json_t *messages = json_array();
	char hex[NETLINK_MESSAGE_MAX + 1];

	for (unsigned i = 0; i < snapshot->count; i++) {
		const struct nlmsghdr *message = snapshot->messages[i];

		if (!OPENSSL_buf2hexstr_ex(hex, sizeof(hex), NULL, (const uint8_t *)message,
					   message->nlmsg_len, '\0') ||
		    json_array_append_new(messages, json_string(hex))) {
			json_decref(messages);
			return NULL;
		}
	}
	return messages;
}

static json_t *encode(const struct record *record)
{
	const struct channels *channels = &record->channels;

	return json_pack("{si ss ss ss si ss ss s{si si si si} sO so}", "version", RECORD_VERSION,
			 "boot_id", boot_id().text, "device", record->device.text, "interface",
			 snapshot_name(&record->snapshot), "pid", (int)record->daemon, "driver",
			 record->driver, "driver_override", record->driver_override, "channels",
			 "rx", channels->rx, "tx", channels->tx, "other", channels->other,
			 "combined", channels->combined, "sysctls", record->snapshot.sysctls,
			 "netlink", encode_messages(&record->snapshot));
}

static int write_synced(const char *path, const json_t *json)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), result = 0;
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file) {
		result = -errno;
		if (fd >= 0)
			close(fd);
		return result;
	}
	if (json_dumpf(json, file, JSON_INDENT(1)) || fflush(file) || fsync(fd))
		result = errno ? -errno : -EILSEQ;
	fclose(file);
	return result;
}

int record_write(const struct record *record, struct error *error)
{
	struct path draft = path_of(&record->device, ".draft");
	struct path path = path_of(&record->device, RECORD_SUFFIX);
	json_auto_t *json = encode(record);
	int result = json ? write_synced(draft.text, json) : -ENOMEM;

	if (!result && rename(draft.text, path.text))
		result = -errno;
	if (!result)
		return 0;
	unlink(draft.text);
	return error_set(error, result, "cannot write %s: %s", path.text, strerror(-result));
}

static bool decode_messages(const json_t *messages, struct snapshot *snapshot)
{
	for (size_t i = 0; i < json_array_size(messages); i++) {
		const char *hex = json_string_value(json_array_get(messages, i));
		union netlink_request buffer;
		size_t size;

		if (!hex ||
		    !OPENSSL_hexstr2buf_ex((uint8_t *)buffer.bytes, sizeof(buffer), &size, hex,
					   '\0') ||
		    snapshot_add(snapshot, &buffer, size))
			return false;
	}
	return snapshot->count > 0;
}

/* It becomes part of a path. */
static bool copy_driver(char name[64], const char *text)
{
	return !text[strspn(text, DRIVER_CHARACTERS)] && snprintf(name, 64, "%s", text) < 64;
}

/* Members that it does not know are ignored, so a later release may add some. */
static bool decode(json_t *json, struct record *record)
{
	struct channels *channels = &record->channels;
	const char *device, *driver, *override;
	json_t *messages, *sysctls;

	if (json_unpack(json, "{ss si ss ss s{si si si si} so so}", "device", &device, "pid",
			&record->daemon, "driver", &driver, "driver_override", &override,
			"channels", "rx", &channels->rx, "tx", &channels->tx, "other",
			&channels->other, "combined", &channels->combined, "sysctls", &sysctls,
			"netlink", &messages))
		return false;
	record->snapshot.sysctls = json_incref(sysctls);
	return strcmp(device, record->device.text) == 0 && *driver &&
	       copy_driver(record->driver, driver) &&
	       copy_driver(record->driver_override, override) &&
	       decode_messages(messages, &record->snapshot);
}

static int damaged(const char *path, struct error *error)
{
	return error_set(error, -EBADMSG,
			 "%s is damaged; give the NIC back with dpdk-devbind.py, set it up again, "
			 "and remove that file",
			 path);
}

int record_read(const struct pci_address *device, struct record *record, struct error *error)
{
	struct path path = path_of(device, RECORD_SUFFIX);
	json_auto_t *json = NULL;
	const char *boot;
	int version;

	*record = (struct record){ .device = *device };
	if (access(path.text, R_OK))
		return error_set(error, -errno, "cannot read %s: %m", path.text);
	json = json_load_file(path.text, 0, NULL);
	if (json_unpack(json, "{si ss}", "version", &version, "boot_id", &boot))
		return damaged(path.text, error);
	if (strcmp(boot, boot_id().text) != 0)
		return error_set(error, -ESTALE, "%s is from an earlier boot", path.text);
	if (version > RECORD_VERSION)
		return error_set(
			error, -EPROTONOSUPPORT,
			"%s has version %d, from a later Yodel; run 'yodelctl nic release' "
			"of that release",
			path.text, version);
	if (decode(json, record))
		return 0;
	snapshot_clear(&record->snapshot);
	return damaged(path.text, error);
}

void record_remove(const struct pci_address *device)
{
	unlink(path_of(device, RECORD_SUFFIX).text);
}
