/* Borrows the terminal for a full-screen display, and gives it back as it was.
 *
 * Threading: open it before starting a thread, which must inherit the signals that it blocks.
 */
#pragma once

#include <stdbool.h>
#include <termios.h>

#include "base/error.h"

struct terminal {
	int signals; /* a signalfd */
	bool has_keys; /* standard input is a terminal, and its settings are in `before` */
	struct termios before;
};

enum terminal_event {
	TERMINAL_NOTHING,
	TERMINAL_READY, /* the caller's descriptor can be read */
	TERMINAL_KEY_L,
	TERMINAL_QUIT,
};

/* Whether standard output can show a full-screen display. */
bool terminal_is_usable(void);

int terminal_open(struct terminal *terminal, struct error *error);
void terminal_close(struct terminal *terminal);

/* Waits for `fd`, a key or a signal, until `due_ns` at most. It sees to Ctrl-Z by itself. Draw
 * again after it, since the screen may be blank or of another size. */
enum terminal_event terminal_wait(struct terminal *terminal, int fd, uint64_t due_ns);
