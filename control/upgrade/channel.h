/* How the processes of an upgrade talk: each message on a SOCK_SEQPACKET pair is a word, then
 * perhaps a space and a text, and may bring one descriptor. docs/upgrade.md lists the words.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/error.h"

/* Where a process finds its end after an exec. A variable in its environment says that it has one.
 */
#define CHANNEL_FD 3

struct note {
	char word[32 + sizeof(struct error)];
	const char *text; /* within `word`, past its end; empty if there is none */
	int fd; /* the receiver's to close; -1 if none came */
};

int channel_open(int ends[2], struct error *error);

/* These give 0 or -errno, and -EPIPE once the other end has closed. `fd` is borrowed, or -1. */
int channel_send(int channel, int fd, const char *format, ...) PRINTF_LIKE(3, 4);
int channel_receive(int channel, struct note *note);
/* The same, but it closes any descriptor that came. */
int channel_receive_text(int channel, struct note *note);

/* Whether a receive would return at once. */
bool channel_is_ready(int channel);

/* Moves the end to CHANNEL_FD, where it outlasts an exec, and closes every higher descriptor. */
void channel_keep_only(int channel);
/* The end that an exec has left, or -1 if `variable` is not set. It unsets it. */
int channel_inherit(const char *variable);

static inline bool note_is(const struct note *note, const char *word)
{
	return strcmp(note->word, word) == 0;
}
