#include "control/nic/sysctls.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "control/nic/sysfs.h"

#define FOLDER "/proc/sys/net/%s/conf/%s"

/* The kernel resets IPv6's MTU to the link's whenever the link comes up, so that one is left. */
static bool is_carried(const char *family, const char *name, const char *value)
{
	return *value && strcmp(name, "mtu") != 0 &&
	       strcmp(value, sysfs_read(FOLDER "/%s", family, "default", name).text) != 0;
}

static void read_family(const char *family, const char *interface, json_t *sysctls)
{
	char text[PATH_MAX];
	DIR *folder;

	snprintf(text, sizeof(text), FOLDER, family, interface);
	folder = opendir(text);
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		struct sysfs_text value =
			sysfs_read(FOLDER "/%s", family, interface, entry->d_name);

		snprintf(text, sizeof(text), "%s/%s", family, entry->d_name);
		if (is_carried(family, entry->d_name, value.text))
			json_object_set_new(sysctls, text, json_string(value.text));
	}
	closedir(folder);
}

json_t *sysctls_read(const char *interface)
{
	json_t *sysctls = json_object();

	read_family("ipv4", interface, sysctls);
	read_family("ipv6", interface, sysctls);
	return sysctls;
}

int sysctls_write(const char *interface, json_t *sysctls, struct error *error)
{
	int result = 0;

	for (void *at = json_object_iter(sysctls); at; at = json_object_iter_next(sysctls, at)) {
		const char *value = json_string_value(json_object_iter_value(at));
		char family[sizeof("ipv4")], name[64];
		int failure;

		if (!value ||
		    sscanf(json_object_iter_key(at), "%4[ipv46]/%63[a-z0-9_]", family, name) != 2)
			continue;
		failure = sysfs_write(value, FOLDER "/%s", family, interface, name);
		if (failure)
			result = error_set(error, failure, "net.%s.conf.%s.%s = %s: %s", family,
					   interface, name, value, strerror(-failure));
	}
	return result;
}
