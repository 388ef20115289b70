/* Makes Jansson's failed allocations safe. Left alone, it drops a byte of what it parses or a key
 * of what it writes, and may then read beyond its buffer; and its callers drop members of an
 * object.
 *
 * Between these calls, every allocation of the thread's Jansson fails once one has. Guards do not
 * nest.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

void json_guard_begin(void);
/* False if an allocation failed. Whatever Jansson made meanwhile may then be incomplete. */
bool json_guard_end(void);

/* Within a guard, for parsing a stranger's text. Jansson aborts if its buffer cannot grow in the
 * middle of a number, so a failed allocation leaves `parse` at once. What that had allocated is
 * lost. */
void json_guard_parse(void (*parse)(void *context), void *context);

/* What Jansson calls in place of malloc(). */
void *json_guard_allocate(size_t size);
