#include "tests/unit/support/datagram_script.h"

#include "tests/unit/support/unit.h"

#define FIRST_PORT 10000
#define TEXT_SHOWN_MAX 16

static struct client clients[4];
static unsigned client_count;

static void note(struct client *client, const char *word)
{
	struct writer *heard = &client->heard;

	if (heard->len && writer_fits(heard) && heard->data[heard->len - 1] != '(')
		writer_text(heard, " ");
	writer_text(heard, word);
}

static void note_number(struct client *client, const char *word, uint64_t number)
{
	note(client, word);
	writer_decimal(&client->heard, number);
}

static void note_answer(struct client *client, const struct wire_frame *frame)
{
	struct cursor body = cursor_over(frame->body);
	bool has_count = frame->type == WIRE_PUBLISHED || frame->type == WIRE_REFUSED;
	uint32_t number = cursor_be32(&body);

	client->answers += has_count ? number : 1;
	if (frame->type == WIRE_PUBLISHED)
		note_number(client, "PUBLISHED:", number);
	else if (frame->type == WIRE_REFUSED)
		note_number(client, "REFUSED:", cursor_be16(&body));
	else if (frame->type == WIRE_DONE)
		note_number(client, "DONE:", number);
	else
		note(client, frame->type == WIRE_JOINED ? "JOINED" : "LEFT");
}

static void note_frame(struct client *client, const struct wire_frame *frame)
{
	if (frame->type < WIRE_FROM) {
		note_answer(client, frame);
	} else if (frame->type == WIRE_MEMBER) {
		client->names++;
	} else if (frame->type == WIRE_MESSAGE && frame->body.len > TEXT_SHOWN_MAX) {
		note_number(client, "MESSAGE*", frame->body.len);
	} else if (frame->type == WIRE_MESSAGE) {
		note(client, "MESSAGE:");
		writer_put(&client->heard, frame->body);
	} else {
		note(client, frame->type == WIRE_FROM ? "FROM" : "NOTICE");
	}
}

static void note_frames(struct client *client, const char *opening, struct bytes frames)
{
	struct cursor in = cursor_over(frames);
	struct wire_frame frame;

	note(client, opening);
	while (wire_take_frame(&in, &frame))
		note_frame(client, &frame);
	writer_text(&client->heard, ")");
}

static void note_packet(struct client *client, const struct wire_packet *packet)
{
	static const char *const names[] = {
		[WIRE_COOKIE] = "COOKIE", [WIRE_WELCOME] = "WELCOME",	  [WIRE_PING] = "PING",
		[WIRE_PARITY] = "PARITY", [WIRE_CHALLENGE] = "CHALLENGE", [WIRE_RESET] = "RESET",
	};
	struct wire_close close;

	if (packet->type == WIRE_DATA) {
		if (packet->sequence == client->next_in) {
			client->next_in++;
			note_frames(client, "DATA(", packet->body);
		}
	} else if (packet->type == WIRE_LOOSE) {
		note_frames(client, "LOOSE(", packet->body);
	} else if (packet->type == WIRE_ACK) {
		note_number(client, "ACK:", packet->ack);
	} else if (packet->type == WIRE_CLOSE) {
		assert_true(wire_parse_close(packet->body, &close));
		note_number(client, "CLOSE:", close.reason);
	} else {
		note(client, names[packet->type]);
	}
}

static void on_datagram(struct rig *rig, const struct datagram *datagram)
{
	struct client *client = &clients[datagram->flow.remote.port - FIRST_PORT];
	struct wire_packet packet;

	assert_int_equal(wire_parse(datagram->payload, &packet), WIRE_OK);
	assert_true(packet.from_server && datagram->payload.len <= rig->settings.datagram_bytes);
	client->answered_by = datagram->flow;
	if (packet.type == WIRE_COOKIE)
		wire_parse_cookie(packet.body, &client->id);
	if (packet.type == WIRE_CHALLENGE)
		memcpy(client->token, packet.body.data, sizeof(client->token));
	note_packet(client, &packet);
}

struct client *client_new(struct rig *rig, const char *ip)
{
	struct client *client;

	if (!rig->hub) {
		rig->on_datagram = on_datagram;
		rig_start(rig, 2);
		client_count = 0;
	}
	assert_true(client_count < ARRAY_SIZE(clients));
	client = &clients[client_count];
	*client = (struct client){ .rig = rig, .flow.listener = &rig->listeners[RIG_CHAT_UDP] };
	client->flow.remote.port = (uint16_t)(FIRST_PORT + client_count++);
	ip_parse(ip, &client->flow.remote.ip);
	ip_parse("192.0.2.1", &client->flow.local);
	client->frames = writer_over(client->frames_buffer, sizeof(client->frames_buffer));
	client->heard = writer_over(client->heard_buffer, sizeof(client->heard_buffer) - 1);
	return client;
}

struct client *client_connected(struct rig *rig)
{
	struct client *client = client_new(rig, "127.0.0.1");

	client_hello(client);
	assert_string_equal(client_connect(client), "WELCOME");
	return client;
}

struct client *client_in(struct rig *rig, const char *room, enum wire_delivery delivery)
{
	struct client *client = client_connected(rig);

	wire_put_join(&client->frames, &(struct wire_join){ .target.room = bytes_of_text(room),
							    .delivery = delivery });
	assert_string_equal(client_data(client), "DATA(JOINED)");
	client_ack(client);
	return client;
}

const char *client_heard(struct client *client)
{
	bool fitted = writer_fits(&client->heard);

	client->heard_buffer[writer_bytes(&client->heard).len] = '\0';
	client->heard.len = 0;
	return fitted ? client->heard_buffer : "(too much to show)";
}

static struct writer blank_datagram(void)
{
	static uint8_t datagram[2 * WIRE_DATAGRAM_MAX];

	return writer_over(datagram, sizeof(datagram));
}

static const char *transmit(struct client *client, const struct writer *datagram)
{
	datagram_received(rig_shard(client->rig, client->worker),
			  &(struct datagram){ client->flow, writer_bytes(datagram) });
	if (!client->defers_turns)
		rig_settle(client->rig);
	return client_heard(client);
}

const char *client_hello(struct client *client)
{
	struct writer out = blank_datagram();

	wire_put_hello(&out, &client->terms.nonce);
	return transmit(client, &out);
}

const char *client_connect(struct client *client)
{
	struct writer out = blank_datagram();

	wire_put_connect(&out, &client->id, &client->terms);
	return transmit(client, &out);
}

const char *client_ask_close(struct client *client)
{
	struct writer out = blank_datagram();

	wire_put_close(&out, &client->id, false, &(struct wire_close){ 0 });
	return transmit(client, &out);
}

const char *client_send(struct client *client, struct wire_packet packet)
{
	struct writer out = blank_datagram();

	packet.id = client->id;
	packet.ack = client->next_in;
	wire_put_packet(&out, &packet);
	return transmit(client, &out);
}

static const char *send_frames(struct client *client, enum wire_type type, uint32_t sequence)
{
	struct bytes frames = writer_bytes(&client->frames);

	client->frames.len = 0;
	return client_send(
		client, (struct wire_packet){ .type = type, .sequence = sequence, .body = frames });
}

const char *client_data(struct client *client)
{
	return send_frames(client, WIRE_DATA, client->next_out++);
}

const char *client_loose(struct client *client)
{
	return send_frames(client, WIRE_LOOSE, client->next_loose++);
}

static const char *acknowledge(struct client *client, enum wire_type type)
{
	static const uint8_t bitmap[WIRE_BITMAP_MIN];

	return client_send(
		client,
		(struct wire_packet){ .type = type, .body = bytes_of(bitmap, sizeof(bitmap)) });
}

const char *client_ack(struct client *client)
{
	return acknowledge(client, WIRE_ACK);
}

const char *client_ping(struct client *client)
{
	return acknowledge(client, WIRE_PING);
}

const char *client_prove(struct client *client, const uint8_t token[WIRE_TOKEN_BYTES])
{
	return client_send(client,
			   (struct wire_packet){ .type = WIRE_PROOF,
						 .body = bytes_of(token, WIRE_TOKEN_BYTES) });
}

void put_to(struct client *client, const char *room)
{
	wire_put_to(&client->frames, &(struct wire_to){ .target.room = bytes_of_text(room) });
}

void put_publish(struct client *client, const char *text)
{
	wire_put_frame(&client->frames, WIRE_PUBLISH, bytes_of_text(text));
}

void put_publish_of(struct client *client, size_t size)
{
	static const uint8_t zeros[WIRE_DATAGRAM_MAX];

	wire_put_frame(&client->frames, WIRE_PUBLISH, bytes_of(zeros, size));
}

void put_request(struct client *client, enum wire_frame_type type, const char *room)
{
	wire_put_request(&client->frames, type, &(struct wire_target){ 0, bytes_of_text(room) });
}
