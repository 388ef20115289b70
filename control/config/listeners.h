/* Turns the URLs of [listen] into listeners. */
#pragma once

#include "control/config/config.h"

/* Adds a listener to the config for each URL of a service. It needs config->anonymous and
 * config->bypass. An error starts with the URL. */
int listeners_add(struct config *config, enum service_id service, struct error *error);
void listeners_release(struct config *config);

/* Whether some client could be meant for either. */
bool listeners_overlap(const struct listener *a, const struct listener *b);
