/* A client on the rig that sends only what a test tells it to, and writes down what it gets, as in
 * "WELCOME DATA(FROM MESSAGE:hi) ACK:3 CLOSE:2". */
#pragma once

#include "proto/datagram/wire_frames.h"
#include "proto/datagram/wire_session.h"
#include "tests/unit/support/rig.h"

struct client {
	struct rig *rig;
	struct flow flow;
	unsigned worker; /* where its datagrams land */
	bool defers_turns; /* else the rig settles after each datagram */
	struct wire_connect terms;
	struct wire_id id;
	uint32_t next_out, next_in, next_loose;

	struct flow answered_by;
	uint8_t token[WIRE_TOKEN_BYTES]; /* of the last CHALLENGE */
	unsigned answers, names; /* requests answered, and MEMBER frames */
	struct writer frames; /* for the next DATA or LOOSE */
	struct writer heard;
	uint8_t frames_buffer[WIRE_DATAGRAM_MAX];
	char heard_buffer[4096];
};

/* Starts the rig with two workers if it is not running. The client lasts until the next start. */
struct client *client_new(struct rig *rig, const char *ip);
/* With a session on worker 0, and nothing heard yet. */
struct client *client_connected(struct rig *rig);
/* Likewise, and in a room. */
struct client *client_in(struct rig *rig, const char *room, enum wire_delivery delivery);

/* What it has heard since the last call, with repairs and probes left out. */
const char *client_heard(struct client *client);

/* Each of these sends one packet, and gives client_heard(). */
const char *client_hello(struct client *client);
const char *client_connect(struct client *client);
const char *client_send(struct client *client, struct wire_packet packet);
const char *client_data(struct client *client);
const char *client_loose(struct client *client);
const char *client_ack(struct client *client);
const char *client_ping(struct client *client);
const char *client_prove(struct client *client, const uint8_t token[WIRE_TOKEN_BYTES]);
const char *client_ask_close(struct client *client);

/* These add a frame for client_data() or client_loose(). */
void put_to(struct client *client, const char *room);
void put_publish(struct client *client, const char *text);
void put_publish_of(struct client *client, size_t size);
void put_request(struct client *client, enum wire_frame_type type, const char *room);
