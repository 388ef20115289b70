#include "tests/fuzz/script.h"

static struct writer blank_datagram(void)
{
	static uint8_t datagram[WIRE_DATAGRAM_MAX];

	return writer_over(datagram, sizeof(datagram));
}

static void transmit(struct actor *actor, struct bytes datagram)
{
	EXACT struct bytes copy = exact_copy(datagram);

	actor->send(copy);
}

struct wire_packet actor_hear(struct actor *actor, struct bytes datagram)
{
	struct wire_packet packet;

	assert_int_equal(wire_parse(datagram, &packet), WIRE_OK);
	assert_true(packet.from_server != actor->is_server);
	if (packet.type == WIRE_DATA && packet.sequence == actor->next_in)
		actor->next_in++;
	return packet;
}

void actor_send(struct actor *actor, enum wire_type type, struct bytes body)
{
	struct writer out = blank_datagram();
	struct wire_packet packet = { type, actor->is_server, actor->id, .ack = actor->next_in,
				      .body = body };

	if (type == WIRE_DATA || type == WIRE_LOOSE)
		packet.sequence = type == WIRE_DATA ? actor->next_out++ : actor->next_loose++;
	wire_put_packet(&out, &packet);
	transmit(actor, writer_bytes(&out));
}

static void send_frame(struct actor *actor, struct cursor in)
{
	uint8_t frame[WIRE_DATAGRAM_MAX], type = cursor_u8(&in);
	struct writer out = writer_over(frame, sizeof(frame));

	wire_put_frame(&out, type, in.rest);
	actor_send(actor, WIRE_DATA, writer_bytes(&out));
}

static void send_with_id(struct actor *actor, struct cursor in)
{
	struct writer out = blank_datagram();

	writer_put(&out, cursor_take(&in, WIRE_HEADER_BYTES - WIRE_ID_BYTES));
	writer_put(&out, wire_id_bytes(&actor->id));
	writer_put(&out, in.rest);
	transmit(actor, writer_bytes(&out));
}

static void perform(struct actor *actor, enum action action, struct cursor in)
{
	static const uint8_t bitmap[WIRE_BITMAP_MIN];

	if (action == ACTION_DATA || action == ACTION_LOOSE)
		actor_send(actor, action == ACTION_DATA ? WIRE_DATA : WIRE_LOOSE, in.rest);
	else if (action == ACTION_FRAME)
		send_frame(actor, in);
	else if (action == ACTION_PACKET)
		send_with_id(actor, in);
	else if (action == ACTION_RAW)
		transmit(actor, in.rest);
	else if (action == ACTION_ACK)
		actor_send(actor, WIRE_ACK, bytes_of(bitmap, sizeof(bitmap)));
	else if (action == ACTION_WAIT)
		actor->wait(100 * NS_PER_MS * cursor_u8(&in));
	else if (action == ACTION_HANDSHAKE)
		actor->shake_hands(in.rest);
	else
		actor->act(in);
}

void actor_play(struct actor *actor, struct bytes script)
{
	struct cursor in = cursor_over(script);
	struct step step;

	while (step_take(&in, &step))
		perform(actor, step.action % ACTION_COUNT, cursor_over(step.bytes));
}
