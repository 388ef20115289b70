/* The files of [cluster], read as people save them and then given to libnats. These wait for the
 * disk, so no worker calls them. */
#pragma once

#include <nats/nats.h>

#include "base/error.h"
#include "cluster/options.h"

/* Whether a .creds file has a user's token and seed. An error begins with the path. */
int login_check_credentials(const char *path, struct error *error);

/* The credentials are read again at each connection, so `options` must outlast that. */
int login_load(natsOptions *nats, const struct cluster_options *options, struct error *error);
