#include "proto/services.h"

#include "proto/admin/routes.h"
#include "proto/datagram/server.h"
#include "proto/echo.h"
#include "proto/http/routes.h"
#include "proto/line/line.h"
#include "proto/resp/resp.h"

#define HTTP_ALPN "\010http/1.1\010http/1.0"

_Static_assert(SERVICE_COUNT <= SERVICES_MAX, "a shard has a slot for each service");

const struct service services[SERVICE_COUNT] = {
	[SERVICE_ECHO] = {
		.name = "echo",
		.id = SERVICE_ECHO,
		.alpn = "\012yodel-echo",
		.stream_codec = &echo_codec,
		.receive = echo_receive,
	},
	[SERVICE_CHAT] = {
		.name = "chat",
		.id = SERVICE_CHAT,
		.alpn = "\012yodel-chat",
		.stream_codec = &line_codec,
		.receive = datagram_chat_receive,
		.dismiss = datagram_chat_dismiss,
		.start = datagram_chat_start,
		.stop = datagram_chat_stop,
	},
	[SERVICE_RESP] = {
		.name = "resp",
		.id = SERVICE_RESP,
		.alpn = "\004resp",
		.stream_codec = &resp2_codec,
	},
	[SERVICE_HTTP] = {
		.name = "http",
		.id = SERVICE_HTTP,
		.drains_by_request = true,
		.alpn = HTTP_ALPN,
		.stream_codec = &http_codec,
	},
	[SERVICE_ADMIN] = {
		.name = "admin",
		.id = SERVICE_ADMIN,
		.is_admin = true,
		.alpn = HTTP_ALPN,
		.stream_codec = &admin_codec,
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
