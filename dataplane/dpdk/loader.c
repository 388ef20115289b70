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
	}
	return error_set(error, -ENOENT,
			 "dpdk mode needs %s, which is neither in %s nor in %s%s; install DPDK "
			 "(libdpdk-dev on Debian) and build again",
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

int dpdk_start(const char *eal, struct error *error)
{
	int result = module ? 0 : load_module(error);

	return result ? result : module->start(eal, log_write, error);
}

int dpdk_open_device(const char *device, uint8_t mac[ETH_ALEN], struct queue **queue,
		     struct error *error)
{
	return module->open(&(struct dpdk_port_setup){ .device = device, .mac = mac }, queue,
			    error);
}
