/* Where the control socket is when nobody says. */
#pragma once

#include <limits.h>

#include "base/error.h"

struct place {
	char path[PATH_MAX];
};

/* For yodeld: this user's place. It makes the folder, and refuses one that is somebody else's. */
int place_prepare(struct place *place, struct error *error);

/* For yodelctl: this user's place if there is a socket in it, else root's. */
void place_find(struct place *place);
