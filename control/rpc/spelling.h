/* Any bytes as one line of safe text, and back. This is how a room's name appears in JSON, in a
 * terminal and on the command line, so that what one prints another takes. */
#pragma once

#include "base/writer.h"
#include "control/rpc/request.h"
#include "core/settings.h"

struct room_name {
	uint8_t data[ROOM_NAME_MAX];
	size_t len;
};

/* A new string. Besides what escape_text() changes, it escapes a backslash, and a space at either
 * end, where it would not be seen. */
json_t *spelling_of_room(struct bytes name);

/* These undo \\, \n, \r, \t and \xNN, and return 0 or RPC_INVALID_PARAMS. Nothing gets longer. */
int spelling_read(const char *text, struct writer *out, struct error *error);
int spelling_read_room(const char *text, struct room_name *name, struct error *error);

static inline struct bytes room_name_bytes(const struct room_name *name)
{
	return bytes_of(name->data, name->len);
}
