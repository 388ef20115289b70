/* The services that a listener can offer. */
#pragma once

#include "core/listener.h"

enum service_id {
	SERVICE_ECHO,
	SERVICE_CHAT,
	SERVICE_RESP,
	SERVICE_HTTP,
	SERVICE_ADMIN,
	SERVICE_COUNT,
};

extern const struct service services[SERVICE_COUNT];

/* Starts and stops what every service keeps on one shard. A failed start leaves nothing behind. */
int services_start(struct shard *shard, struct error *error);
void services_stop(struct shard *shard);
