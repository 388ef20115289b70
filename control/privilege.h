/* Becoming server.user, with only the capabilities that the configured modes need.
 *
 * Threading: Linux keeps capabilities, the bounding set and no_new_privs for each thread, and a
 * ring keeps those of its maker. So call privilege_drop() before any thread starts, and all inherit
 * them.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct bypass_options;

struct account {
	const char *name; /* as configured: a name or a number, or empty for none */
	uid_t user;
	gid_t group;
};

/* Fills in the rest from the name. It refuses root. */
int account_find(struct account *account, struct error *error);

/* A bit for each capability that a switch to any mode that these options allow would use. */
uint64_t privilege_needed(const struct bypass_options *options);

/* Whether this process is the account's user already, or could become it. */
int privilege_check(const struct account *account, struct error *error);
/* For good. Of `kept`, it keeps those that it has. After a failure the process must not serve. */
int privilege_drop(const struct account *account, uint64_t kept, struct error *error);

/* Leaves the calling thread, and those that it goes on to start, only these of its capabilities. */
int privilege_limit_thread(uint64_t kept, struct error *error);
/* The same, keeping none: the control thread opens all that needs any. */
int privilege_give_up(struct error *error);
/* What the calling thread is permitted. */
uint64_t privilege_held(void);
