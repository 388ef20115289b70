/* A snapshot is SNAPSHOT_MAGIC, a 16-bit version, and records: an 8-bit type, a 32-bit length and a
 * body. Numbers are big-endian, and times are 64-bit nanoseconds of the host's monotonic clock.
 *
 *   name    a 16-bit length, and bytes
 *   batch   the room's name, the sender's, whether a token vouched for it (8 bits), the first
 *           sequence (64), the time, and then each message behind a 32-bit length
 *
 * Every later release must read every version.
 */
#pragma once

#define SNAPSHOT_MAGIC "yodel-rooms\n"
#define SNAPSHOT_VERSION 1
#define SNAPSHOT_RECORD_HEAD_BYTES 5

enum snapshot_record {
	SNAPSHOT_END = 0,
	SNAPSHOT_ROOM = 1, /* a name, an epoch and the newest sequence; before its batches */
	SNAPSHOT_LAST_VALUE = 2, /* when it expires, and a batch */
	SNAPSHOT_HISTORY = 3, /* a batch; those of all rooms come oldest first */
};
