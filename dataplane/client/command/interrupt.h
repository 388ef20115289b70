/* Ending in good order on SIGINT and SIGTERM. A second signal ends the process at once. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

/* Also ignores SIGPIPE. */
void interrupt_catch(void);
bool interrupt_came(void);

/* poll() until a time, or NEVER, but not past an interrupt. Returns whether any is ready. */
bool interrupt_poll(struct pollfd *fds, nfds_t count, uint64_t until_ns);
