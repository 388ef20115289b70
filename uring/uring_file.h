/* Files on io_uring. The kernel's own threads wait for the disk, and the bytes go from the page
 * cache through a pipe to the socket, by reference. For TLS in user space they are read instead.
 *
 * A connection has a pipe only while the kernel works on one chunk, so a client that stalls holds
 * none, and a few serve any number of downloads.
 *
 * Threading: all of it belongs to one worker.
 */
#pragma once

#include "uring/connection.h"
#include "uring/open_file.h"
#include "uring/ring.h"

#define CONDUITS_MAX 16

struct uring;

/* A pipe, and the chunk that is on its way through. */
struct conduit {
	struct open_file *file; /* NULL while it is free */
	uint8_t *buffer; /* in place of the pipe, while a chunk is read for TLS to seal */
	bool has_pipe;
	bool saw_room; /* the socket was reported writable since the last drain began */
	int read_fd, write_fd;
	uint32_t filled, drained;
};

struct uring_files {
	unsigned pending; /* requests */
	struct list queue; /* files that wait for a conduit */
	struct conduit conduits[CONDUITS_MAX];
};

/* For struct transport. */
struct file *uring_file_open(struct session *session, const struct file_request *request);
void uring_file_close(struct file *closed);

/* Sends a chunk, if a file is at the front of the output and a send can start. */
void uring_file_send(struct uring *uring, struct connection *connection);
/* The socket became writable, perhaps just after a splice found it full. */
void uring_file_note_room(struct uring *uring, const struct connection *connection);
void uring_file_complete(struct uring *uring, const struct completion *completion);

/* Gives the free conduits to the files that have waited longest. */
void uring_files_feed(struct uring *uring);
/* Once no request is pending. */
void uring_files_close_pipes(struct uring *uring);
