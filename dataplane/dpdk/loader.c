#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "dpdk/module.h"

/* From the running program's folder: a build tree, then an installation under any prefix. */
static const char *const module_folders[] = { "", "/../lib/yodel" };

static const struct dpdk_module *module;
static struct dpdk_device_counters of_closed_devices;

static int find_module(char path[PATH_MAX], struct error *error)
{
	char program[PATH_MAX / 2] = "";
	const char *folder;

	if (readlink("/proc/self/exe", program, sizeof(program) - 1) < 0)
		return error_set(error, -errno,
				 "cannot look for %s: /proc/self/exe: %s; mount /proc",
				 DPDK_MODULE_FILE, strerror(errno));
	folder = dirname(program);
	for (size_t i = 0; i < ARRAY_SIZE(module_folders); i++) {
		snprintf(path, PATH_MAX, "%s%s/%s", folder, module_folders[i], DPDK_MODULE_FILE);
		if (access(path, F_OK) == 0)
			return 0;
		if (errno == EACCES)
			return error_set(error, -EACCES,
					 "cannot reach %s: %m; let server.user enter its folders",
					 path);
	}
	return error_set(error, -ENOENT,
			 "dpdk mode needs %s, which is neither in %s nor in %s%s; install the "
			 "package yodel-dpdk, or DPDK (libdpdk-dev on Debian) and build again",
			 DPDK_MODULE_FILE, folder, folder, module_folders[1]);
}

static int load_module(struct error *error)
{
	const struct dpdk_module *found;
	char path[PATH_MAX];
	int result = find_module(path, error);
	void *library;

	if (result)
		return result;
	/* Globally, so that the drivers that DPDK loads in turn see what the module overrides. */
	library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
	if (!library)
		return error_set(error, -ELIBACC,
				 "cannot load the DPDK module: %s; install the DPDK that it was "
				 "built with, or build again",
				 dlerror());
	found = dlsym(library, DPDK_MODULE_SYMBOL);
	if (!found || strcmp(found->version, YODEL_VERSION) != 0) {
		dlclose(library);
		return error_set(error, -ELIBBAD,
				 "%s is not the module of yodeld %s; install both from one build, "
				 "and restart",
				 path, YODEL_VERSION);
	}
	module = found;
	return 0;
}

const struct dpdk_module *dpdk_module(void)
{
	return module;
}

int dpdk_start(bool for_pci, const char *eal, struct error *error)
{
	int result = module ? 0 : load_module(error);

	return result ? result : module->start(for_pci, eal, log_write, error);
}

int dpdk_device_open(const struct dpdk_device_setup *setup, struct dpdk_device **device,
		     struct error *error)
{
	return module->open_device(setup, device, error);
}

void dpdk_device_close(struct dpdk_device *device)
{
	of_closed_devices = dpdk_device_totals(device);
	module->close_device(device);
}

struct dpdk_device_status dpdk_device_status(const struct dpdk_device *device)
{
	return module->device_status(device);
}

struct dpdk_device_counters dpdk_device_totals(const struct dpdk_device *device)
{
	struct dpdk_device_counters totals = { 0 };

	if (device)
		totals = dpdk_device_status(device).counters;
#define X(name, help) totals.name += of_closed_devices.name;
	DPDK_DEVICE_COUNTERS(X)
#undef X
	return totals;
}
