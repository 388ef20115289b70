/* What the daemon does about server.user. Without one, only add_user() does anything. */
#pragma once

#include "control/yodeld/daemon.h"

/* Steps of the start. The first comes before anything is opened, the second once the listeners and
 * the control socket are, and the third just before the first thread. */
int user_check(struct daemon *daemon, struct error *error);
int user_hand_over_files(struct daemon *daemon, struct error *error);
int user_become(struct daemon *daemon, struct error *error);

/* For --check: becomes the user, and gives the warnings that a start would. */
void user_rehearse(const struct config_source *source, const struct config *config);

/* Adds `user` and `capabilities` to the status. */
void add_user(json_t *status);
