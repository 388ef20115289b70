#include "proto/services.h"

#include "proto/datagram/server.h"
#include "proto/echo.h"
#include "proto/http/routes.h"
#include "proto/line/line.h"
#include "proto/resp/resp.h"

_Static_assert(SERVICE_COUNT <= SERVICES_MAX, "a shard has a slot for each service");

const struct service services[SERVICE_COUNT] = {
	[SERVICE_ECHO] = {
		.name = "echo",
		.id = SERVICE_ECHO,
		.stream_codec = &echo_codec,
		.receive = echo_receive,
	},
	[SERVICE_CHAT] = {
		.name = "chat",
		.id = SERVICE_CHAT,
		.stream_codec = &line_codec,
		.receive = datagram_chat_receive,
		.start = datagram_chat_start,
		.stop = datagram_chat_stop,
	},
	[SERVICE_RESP] = {
		.name = "resp",
		.id = SERVICE_RESP,
		.stream_codec = &resp2_codec,
	},
	[SERVICE_HTTP] = {
		.name = "http",
		.id = SERVICE_HTTP,
		.stream_codec = &http_codec,
	},
};

static void stop_first(struct shard *shard, unsigned count)
{
	while (count--)
		if (services[count].stop)
			services[count].stop(shard);
}

int services_start(struct shard *shard, struct error *error)
{
	for (unsigned i = 0; i < SERVICE_COUNT; i++) {
		int result = services[i].start ? services[i].start(shard, error) : 0;

		if (result < 0) {
			stop_first(shard, i);
			return result;
		}
	}
	return 0;
}

void services_stop(struct shard *shard)
{
	stop_first(shard, SERVICE_COUNT);
}
