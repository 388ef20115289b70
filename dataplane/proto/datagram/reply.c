#include "proto/datagram/reply.h"

#include "base/macros.h"

static struct writer within_budget(const struct asker *asker, uint8_t buffer[WIRE_DATAGRAM_MIN])
{
	return writer_over(buffer, MIN(asker->budget, WIRE_DATAGRAM_MIN));
}

static bool send_if_it_fits(const struct asker *asker, const struct writer *out)
{
	if (writer_fits(out))
		datagram_send(asker->shard, asker->flow, writer_bytes(out), bytes_of(NULL, 0));
	return writer_fits(out);
}

void reply(const struct asker *asker, enum wire_type type, struct bytes body)
{
	struct wire_packet packet = {
		.type = type, .from_server = true, .id = *asker->id, .body = body
	};
	uint8_t buffer[WIRE_DATAGRAM_MIN];
	struct writer out = within_budget(asker, buffer);

	wire_put_packet(&out, &packet);
	send_if_it_fits(asker, &out);
}

void reply_welcome(const struct asker *asker, const struct wire_welcome *welcome)
{
	uint8_t buffer[WIRE_DATAGRAM_MIN];
	struct writer out = within_budget(asker, buffer);

	wire_put_welcome(&out, asker->id, welcome);
	send_if_it_fits(asker, &out);
}

static bool try_close(const struct asker *asker, const struct wire_close *close)
{
	uint8_t buffer[WIRE_DATAGRAM_MIN];
	struct writer out = within_budget(asker, buffer);

	wire_put_close(&out, asker->id, true, close);
	return send_if_it_fits(asker, &out);
}

void reply_close(const struct asker *asker, struct wire_close close)
{
	if (try_close(asker, &close))
		return;
	close.text.len = 0;
	try_close(asker, &close);
}
