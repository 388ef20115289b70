#include "uring/open_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "uring/sockets.h"

/* Never written, though liburing does not say const. */
static struct open_how as_root = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC };
/* The flags are for what might take a regular file's place after the probe. */
static struct open_how beneath_root = {
	.flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
	.resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS,
};

static int open_with(int folder_fd, const char *path, const struct open_how *how)
{
	int fd = (int)syscall(SYS_openat2, folder_fd, path, how, sizeof(*how));

	return fd < 0 ? -errno : fd;
}

int open_file_check_root(const char *root, struct error *error)
{
	int fd = open_with(AT_FDCWD, root, &as_root), rc = MIN(fd, 0);

	if (fd >= 0) {
		rc = access(root, X_OK) ? -errno : 0;
		close(fd);
	}
	if (rc == -ENOSYS || rc == -EPERM)
		return error_set(error, rc, "a seccomp profile blocks openat2; allow it");
	if (rc)
		return error_set(error, rc, "%.200s: %s; name a folder that yodeld may read", root,
				 strerror(-rc));
	return 0;
}

struct open_file *open_file_take(struct pool *pool, const struct file_request *request)
{
	struct open_file *file = pool_take(pool);

	if (!file)
		return NULL;
	*file = (struct open_file){ .request = request, .step = STEP_OPEN_ROOT, .fd = -1 };
	list_init(&file->in_queue);
	return file;
}

struct open_call open_file_next_call(const struct open_file *file)
{
	const struct open_call calls[] = {
		[STEP_OPEN_ROOT] = { AT_FDCWD, file->request->root, &as_root, 0 },
		[STEP_PROBE] = { file->fd, file->request->path, NULL, AT_NO_AUTOMOUNT },
		[STEP_OPEN] = { file->fd, file->request->path, &beneath_root, 0 },
		[STEP_STATUS] = { file->fd, "", NULL, AT_EMPTY_PATH },
	};

	return calls[file->step];
}

static enum file_outcome outcome_of_failure(enum open_step step, int cause)
{
	switch (cause) {
	case EACCES:
	case EPERM:
		/* The probe follows links out of the root, and must tell nothing of what is there.
		 */
		return step == STEP_PROBE ? FILE_MISSING : FILE_FORBIDDEN;
	case ENOENT:
	case ENOTDIR:
	case ENAMETOOLONG:
	case ELOOP:
	case ENXIO:
	case EXDEV:
		return FILE_MISSING;
	case EMFILE:
	case ENFILE:
	case ENOMEM:
	case EAGAIN:
		return FILE_BUSY;
	default:
		return FILE_FAILED;
	}
}

/* Returns 0 or -errno. */
static int adopt_descriptor(struct open_file *file, int fd)
{
	if (file->fd >= 0)
		close(file->fd);
	file->fd = fd;
	return descriptor_is_reserved(fd) ? -EMFILE : 0;
}

static int check_type(const struct statx *status)
{
	return S_ISREG(status->stx_mode) || S_ISDIR(status->stx_mode) ? 0 : -ENXIO;
}

static void describe(struct file *file, const struct statx *status)
{
	file->outcome = S_ISDIR(status->stx_mode) ? FILE_FOLDER : FILE_REGULAR;
	file->size = status->stx_size;
	file->modified_s = status->stx_mtime.tv_sec;
	file->modified_ns = status->stx_mtime.tv_nsec;
}

bool open_file_advance(struct open_file *file, int result)
{
	if (result >= 0)
		result = open_file_next_call(file).how ? adopt_descriptor(file, result)
						       : check_type(&file->status);
	if (result < 0) {
		file->file.outcome = outcome_of_failure(file->step, -result);
		return false;
	}
	if (file->step == STEP_STATUS) {
		describe(&file->file, &file->status);
		return false;
	}
	file->step++;
	return true;
}

static int make_call(struct open_file *file)
{
	struct open_call call = open_file_next_call(file);

	if (call.how)
		return open_with(call.fd, call.path, call.how);
	return statx(call.fd, call.path, call.status_flags, STATUS_FIELDS, &file->status) ? -errno
											  : 0;
}

void open_file_now(struct open_file *file)
{
	while (open_file_advance(file, make_call(file)))
		;
}
