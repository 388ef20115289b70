#include "control/yodeld/reload_keys.h"

#include <errno.h>

#include "control/yodeld/daemon.h"
#include "core/access.h"
#include "core/keyring.h"

/* Whether there are keys at all decides what auth.anonymous = auto means, and whether the names of
 * guests, those in history too, are marked. */
static int prepare_keys(const struct reload *reload, UNUSED void **prepared, struct error *error)
{
	if (!reload->before->keyring == !reload->after->keyring)
		return 0;
	return error_set(error, -EINVAL,
			 "auth.key_file: a reload changes the keys, but turning tokens %s needs a "
			 "restart",
			 reload->after->keyring ? "on" : "off");
}

static void adopt_keys(struct shard *shard, void *keyring)
{
	access_adopt_keys(shard, keyring);
}

static void commit_keys(struct reload *reload, UNUSED void *prepared)
{
	struct keyring *before = reload->before->keyring, *after = reload->after->keyring;

	if (!after)
		return;
	workers_call(reload->daemon->workers, adopt_keys, after);
	if (!keyring_includes(before, after) || !keyring_includes(after, before))
		reload_note_applied(reload, "auth.key_file");
	/* The first configuration is kept until the end. */
	explicit_bzero(before, sizeof(*before));
}

const struct reload_part reload_keys = { .prepare = prepare_keys, .commit = commit_keys };
