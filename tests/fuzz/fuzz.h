/* What the fuzz targets share. A target gets one input, starts from nothing, and leaves nothing
 * behind, so that any input can be replayed alone. It fails through cmocka's assertions. */
#pragma once

#include "base/cursor.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/unit.h"

typedef void fuzz_target(struct bytes input);

fuzz_target fuzz_line, fuzz_resp, fuzz_http, fuzz_admin, fuzz_websocket, fuzz_websocket_json,
	fuzz_proxy, fuzz_datagram, fuzz_client, fuzz_frame, fuzz_control, fuzz_config, fuzz_values,
	fuzz_record, fuzz_presence, fuzz_snapshot, fuzz_static, fuzz_token, fuzz_scanners,
	fuzz_dtls;

/* A copy that ends where its allocation does, so that ASan sees a read past it. */
struct bytes exact_copy(struct bytes bytes);
void exact_free(struct bytes *copy);
#define EXACT __attribute__((cleanup(exact_free)))
/* A C string, for the caller to free. */
char *text_of(struct bytes bytes);

/* Some targets read their input as a script: each step is an action, a length and that many bytes.
 * The last is cut short if need be, so that every input is a script. */
struct step {
	uint8_t action;
	struct bytes bytes;
};

bool step_take(struct cursor *script, struct step *step);

/* Initialises a rig, with limits so low that a short input reaches them. */
void server_init(struct rig *rig);
/* Starts it with two workers, and a member of the room "r" in each stream protocol, for whom
 * whatever the input publishes has to be framed. */
void server_start(struct rig *rig);
/* Another client joins "r", says these lines, and goes. */
void server_pass_by(struct rig *rig, struct bytes lines);
/* Stops it, and asserts that its heaps are empty once the rooms have expired. */
void server_stop(struct rig *rig);
/* One read, of an exact copy. It takes no turn. */
void server_read(struct rig *rig, struct rig_stream *stream, struct bytes bytes);

#define WEBSOCKET_OPENING(path) \
	"GET " path " HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\n" \
	"Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n" \
	"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
