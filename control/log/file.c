#include "control/log/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_MODE 0640

struct path {
	char text[PATH_MAX + sizeof(".18446744073709551615")];
};

struct log_file {
	int fd; /* -1 from when the file has gone until a new one is open */
	uint64_t limit_bytes, old_files;
	char path[PATH_MAX];
};

static const char *folder_of(const char *path, struct path *spare)
{
	snprintf(spare->text, sizeof(spare->text), "%s", path);
	return dirname(spare->text);
}

static struct path old_path(const struct log_file *file, uint64_t number)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s.%" PRIu64, file->path, number);
	return path;
}

static int fail(const struct log_file *file, const char *action, struct error *error)
{
	int cause = errno;
	const char *remedy = "check the disk, or change log.file and reload";

	if (cause == ENOSPC || cause == EDQUOT)
		remedy = "free some space, or lower log.size or log.keep";
	else if (cause == EACCES || cause == EPERM || cause == EROFS)
		remedy = "let yodeld's user write to the file and its folder";
	return error_set(error, -cause, "cannot %s the log %.200s: %s; %s", action, file->path,
			 strerror(cause), remedy);
}

int log_file_check(const char *path, struct error *error)
{
	struct path spare;
	struct stat facts;

	if (strlen(path) >= PATH_MAX)
		return error_set(error, -ENAMETOOLONG, "the path is too long");
	if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode))
		return error_set(error, -EINVAL,
				 "%.200s is not a regular file; name one, or leave it empty for "
				 "stderr",
				 path);
	if (stat(folder_of(path, &spare), &facts) && errno != EACCES)
		return error_set(error, -errno, "the folder of %.200s: %m; make it first", path);
	return 0;
}

/* O_NONBLOCK is for a FIFO that has taken the file's place. */
static int open_path(struct log_file *file, struct error *error)
{
	file->fd =
		open(file->path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
		     FILE_MODE);
	return file->fd < 0 ? fail(file, "open", error) : 0;
}

static void let_go(struct log_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	file->fd = -1;
}

int log_file_open(const struct log_options *options, struct log_file **opened, struct error *error)
{
	struct log_file *file = malloc(sizeof(*file));
	struct path spare;
	int status;

	if (!file)
		return error_set(error, -ENOMEM, "out of memory");
	*file = (struct log_file){ -1, options->file_bytes, options->old_files, "" };
	snprintf(file->path, sizeof(file->path), "%s", options->file);
	status = open_path(file, error);
	if (status == 0 && file->limit_bytes && eaccess(folder_of(file->path, &spare), W_OK))
		status = fail(file, "rotate", error);
	if (status)
		log_file_close(file);
	else
		*opened = file;
	return status;
}

void log_file_close(struct log_file *file)
{
	if (file)
		let_go(file);
	free(file);
}

/* Only the files before the first gap move, so trying again after a failure loses no more. */
static int move_aside(const struct log_file *file)
{
	uint64_t gap = 1;

	if (!file->old_files)
		return unlink(file->path);
	while (gap < file->old_files && access(old_path(file, gap).text, F_OK) == 0)
		gap++;
	for (; gap > 1; gap--)
		if (rename(old_path(file, gap - 1).text, old_path(file, gap).text))
			return -1;
	return rename(file->path, old_path(file, 1).text);
}

/* Someone may have removed or renamed it, as to free the disk. */
static bool is_at_path(const struct log_file *file, struct stat *facts)
{
	struct stat named;

	return fstat(file->fd, facts) == 0 && stat(file->path, &named) == 0 &&
	       named.st_dev == facts->st_dev && named.st_ino == facts->st_ino;
}

static int make_room(struct log_file *file, size_t len, struct error *error)
{
	struct stat facts;

	if (file->fd >= 0 && is_at_path(file, &facts)) {
		if (!file->limit_bytes || !facts.st_size ||
		    (uint64_t)facts.st_size + len <= file->limit_bytes)
			return 0;
		if (move_aside(file))
			return fail(file, "rotate", error);
	}
	let_go(file);
	return open_path(file, error);
}

static int take_back(const struct log_file *file, size_t len)
{
	return len ? ftruncate(file->fd, lseek(file->fd, 0, SEEK_CUR) - (off_t)len) : 0;
}

/* A short write gives no cause; the next one does. */
int log_file_append(struct log_file *file, struct bytes line, struct error *error)
{
	int status = make_room(file, line.len, error);

	for (size_t done = 0; status == 0 && done < line.len;) {
		ssize_t written = write(file->fd, line.data + done, line.len - done);

		if (written < 0) {
			status = fail(file, "write", error);
			take_back(file, done);
		}
		done += (size_t)written;
	}
	return status;
}
