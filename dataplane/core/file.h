/* A file as a part of a stream's output. The transport opens it and moves its bytes, so the core
 * and the codecs neither see them nor wait for a disk.
 *
 * A stream has one file at a time, and its input is paused from file_open() until that is gone,
 * which keeps replies in order.
 *
 * Threading: a file belongs to its stream's worker.
 * Ownership: the transport embeds it in an object of its own. The core gives it back, once, with
 * close_file().
 */
#pragma once

#include "core/stream.h"

enum file_outcome {
	FILE_REGULAR,
	FILE_FOLDER,
	FILE_MISSING, /* or outside the root, or of any other type */
	FILE_FORBIDDEN,
	FILE_BUSY, /* descriptors or memory are short */
	FILE_FAILED,
};

/* The start of a heap_alloc(), which the codec may extend with what its answer needs. */
struct file_request {
	const char *root;
	const char *path; /* beneath the root */
	/* Not called if the stream has begun to close. Without a file_send(), the file is closed.
	 */
	void (*answer)(struct stream *stream, struct file *file);
};

struct file {
	struct file_request *request; /* until it is answered */
	struct stream *stream;
	uint64_t session_id; /* the stream can end while the file is being opened */
	const struct transport *transport;
	struct shard *shard;

	/* The transport fills these in. */
	enum file_outcome outcome;
	uint64_t size;
	int64_t modified_s;
	uint32_t modified_ns;

	uint64_t offset, unsent;
};

/* For a codec's input(), which must then return. Takes `request`, or returns false at limits.files
 * and leaves it with the caller. */
bool file_open(struct stream *stream, struct file_request *request);
/* For answer(): queues a part of a regular file behind what has been written. */
void file_send(struct file *file, uint64_t offset, uint64_t len);

/* For the transport, once it knows the outcome, and never from inside open_file(). */
void file_opened(struct file *file);
/* For the output that held it. */
void file_close(struct file *file);
