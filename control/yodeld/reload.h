/* Reloading: the same file and -o options are read again, and their live keys are put in force,
 * all or none.
 *
 * Threading: only the control thread calls these, and the workers serve throughout.
 */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "control/config/config.h"

struct daemon;

/* What a daemon keeps between reloads. Its keys that are not live stay in daemon->config. */
struct reloads {
	const struct config_source *source;
	uid_t first_user; /* who read the files at the start */
	struct config *config; /* has the live keys; NULL until the first reload */
	struct settings *settings; /* the workers', likewise */
};

/* One attempt. If it succeeds, `after` lasts until the next one has committed. */
struct reload {
	struct daemon *daemon;
	const struct config *before, *after; /* of `before`, only the live keys are in force */
	json_t *applied; /* the names of keys */
};

/* One thing that a reload replaces. Exactly one of commit() and abort() follows a prepare() that
 * succeeded, and takes what it left in `prepared`. A part with nothing to prepare has only
 * commit(). */
struct reload_part {
	/* Does all that can fail, and changes nothing. */
	int (*prepare)(const struct reload *reload, void **prepared, struct error *error);
	void (*commit)(struct reload *reload, void *prepared);
	void (*abort)(void *prepared);
};

/* For a commit(): reports a key, such as "tls.cert", whose value is the same but whose file is
 * not. A live key whose value has changed is reported already. */
void reload_note_applied(struct reload *reload, const char *key);

/* Logs the outcome. Gives a new reference to the answer, or NULL if nothing was changed. */
json_t *reload_daemon(struct daemon *daemon, struct error *error);

/* A new reference to the names of the keys that were last read with a value that needs a restart.
 */
json_t *reload_list_waiting(const struct daemon *daemon);

/* Once the workers have stopped. */
void reloads_release(struct reloads *reloads);
