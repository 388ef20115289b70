/* The kernel's one-line files, under /sys and /proc. Each path is given as to printf. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

/* Empty for a file that is missing or cannot be read. */
struct sysfs_text {
	char text[128];
};

/* A file's first line, without its end. */
struct sysfs_text sysfs_read(const char *format, ...) PRINTF_LIKE(1, 2);
/* The last part of what a symbolic link points to. */
struct sysfs_text sysfs_link_name(const char *format, ...) PRINTF_LIKE(1, 2);
bool sysfs_exists(const char *format, ...) PRINTF_LIKE(1, 2);
/* Gives 0 or a negative errno. */
int sysfs_write(const char *value, const char *format, ...) PRINTF_LIKE(2, 3);
