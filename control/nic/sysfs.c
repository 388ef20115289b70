#include "control/nic/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A macro, since only the function that has the arguments can start on them. */
#define FORMAT_PATH(path, format) \
	do { \
		va_list arguments; \
		va_start(arguments, format); \
		vsnprintf(path, sizeof(path), format, arguments); \
		va_end(arguments); \
	} while (0)

struct sysfs_text sysfs_read(const char *format, ...)
{
	struct sysfs_text line = { "" };
	char path[PATH_MAX];
	int fd;

	FORMAT_PATH(path, format);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return line;
	if (read(fd, line.text, sizeof(line.text) - 1) > 0)
		line.text[strcspn(line.text, "\n")] = '\0';
	close(fd);
	return line;
}

struct sysfs_text sysfs_link_name(const char *format, ...)
{
	struct sysfs_text name = { "" };
	char path[PATH_MAX], target[PATH_MAX] = "";

	FORMAT_PATH(path, format);
	if (readlink(path, target, sizeof(target) - 1) > 0)
		snprintf(name.text, sizeof(name.text), "%s", basename(target));
	return name;
}

bool sysfs_exists(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return access(path, F_OK) == 0;
}

int sysfs_write(const char *value, const char *format, ...)
{
	char path[PATH_MAX];
	int fd, result;

	FORMAT_PATH(path, format);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	result = write(fd, value, strlen(value)) < 0 ? -errno : 0;
	close(fd);
	return result;
}
