#include "control/doctor/modules.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "control/nic/sysfs.h"

static FILE *open_list(const char *file)
{
	char path[PATH_MAX];
	struct utsname kernel;

	uname(&kernel);
	snprintf(path, sizeof(path), "/lib/modules/%s/%s", kernel.release, file);
	return fopen(path, "re");
}

static bool is_installed(const char *name)
{
	FILE *list = open_list("modules.dep");
	char pattern[NAME_MAX], path[256];
	bool is_found = false;

	if (!list)
		return false;
	snprintf(pattern, sizeof(pattern), "*/%s.ko*", name);
	while (!is_found && fscanf(list, "%255s%*[^\n]", path) == 1)
		is_found = fnmatch(pattern, path, 0) == 0;
	fclose(list);
	return is_found;
}

bool module_is_waiting(const char *name)
{
	char loaded[NAME_MAX];

	snprintf(loaded, sizeof(loaded), "%s", name);
	for (char *dash = loaded; (dash = strchr(dash, '-'));)
		*dash = '_';
	return !sysfs_exists("/sys/module/%s", loaded) && is_installed(name);
}

void module_find_for(const char *modalias, char *name, size_t capacity)
{
	FILE *list = open_list("modules.alias");
	char line[512], pattern[256], module[64];

	if (!list)
		return;
	while (fgets(line, sizeof(line), list))
		if (sscanf(line, "alias %255s %63s", pattern, module) == 2 &&
		    fnmatch(pattern, modalias, 0) == 0)
			snprintf(name, capacity, "%s", module);
	fclose(list);
}
