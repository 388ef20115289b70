/* Opening a file beneath a root, as a series of system calls that each engine makes in its own way.
 *
 * Threading: an open file belongs to one worker.
 * Ownership: it lives in its engine's pool, and owns its descriptor.
 */
#pragma once

#include <linux/openat2.h>
#include <sys/stat.h>

#include "base/pool.h"
#include "core/file.h"

#define STATUS_FIELDS (STATX_TYPE | STATX_SIZE | STATX_MTIME)

enum open_step {
	STEP_OPEN_ROOT, /* each time, so that a deployment can replace the folder */
	STEP_PROBE, /* merely to open a device or a FIFO can have effects */
	STEP_OPEN,
	STEP_STATUS,
};

struct open_file {
	struct file file;
	const struct file_request *request;
	enum open_step step;
	int fd; /* the root's until STEP_OPEN is done; -1 for none */
	struct list in_queue; /* the engine's */
	struct statx status;
};

/* An openat2(), or without `how` a statx() into the file's `status`. */
struct open_call {
	int fd;
	const char *path;
	struct open_how *how;
	int status_flags;
};

static inline struct open_file *open_file_of(struct file *file)
{
	return container_of(file, struct open_file, file);
}

/* For a configuration: whether this process can serve files from `root`. */
int open_file_check_root(const char *root, struct error *error);

/* NULL when the pool is empty. */
struct open_file *open_file_take(struct pool *pool, const struct file_request *request);

struct open_call open_file_next_call(const struct open_file *file);
/* Takes that call's result or -errno. Returns false once the file has its outcome. */
bool open_file_advance(struct open_file *file, int result);
/* Makes all the calls, and so waits for the disk. */
void open_file_now(struct open_file *file);
