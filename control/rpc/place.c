#include "control/rpc/place.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROOT_FOLDER "/run/yodel"
#define SOCKET_NAME "control.sock"

struct folder {
	char path[PATH_MAX - sizeof("/" SOCKET_NAME)];
};

/* In a folder that another user can write to, they could put their socket in place of ours. */
static bool is_ours_alone(const char *folder)
{
	struct stat status;

	return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) &&
	       status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static void find_own(struct folder *folder, struct place *place)
{
	const char *runtime = getenv("XDG_RUNTIME_DIR");

	/* su leaves the variable pointing at the folder of the user who ran it. */
	if (geteuid() == 0)
		*folder = (struct folder){ ROOT_FOLDER };
	else if (runtime && is_ours_alone(runtime))
		snprintf(folder->path, sizeof(folder->path), "%s/yodel", runtime);
	else
		snprintf(folder->path, sizeof(folder->path), "/tmp/yodel-%u", geteuid());
	snprintf(place->path, sizeof(place->path), "%s/" SOCKET_NAME, folder->path);
}

int place_prepare(struct place *place, struct error *error)
{
	struct folder folder;

	find_own(&folder, place);
	if (mkdir(folder.path, 0755) && errno != EEXIST)
		return error_set(error, -errno, "cannot make %s: %m", folder.path);
	if (!is_ours_alone(folder.path))
		return error_set(error, -EPERM,
				 "%s is not a folder that only this user can write to",
				 folder.path);
	return 0;
}

void place_find(struct place *place)
{
	struct folder folder;

	find_own(&folder, place);
	if (!is_ours_alone(folder.path) || access(place->path, F_OK))
		*place = (struct place){ ROOT_FOLDER "/" SOCKET_NAME };
}
