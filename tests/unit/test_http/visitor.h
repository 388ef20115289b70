/* An HTTP client on the rig, and the groups of cases that use it. */
#pragma once

#include "tests/unit/support/rig.h"
#include "tests/unit/support/unit.h"

#define HOST "Host: localhost\r\n"
#define GET(path) "GET " path " HTTP/1.1\r\n" HOST "\r\n"
#define SEND(method, path, length, body) \
	method " " path " HTTP/1.1\r\n" HOST "Content-Length: " #length "\r\n\r\n" body
#define CHUNKED(path) "POST " path " HTTP/1.1\r\n" HOST "Transfer-Encoding: chunked\r\n\r\n"

/* A connection from loopback, on worker 0. Starts the rig if need be. */
struct rig_stream *visit(struct rig *rig);
/* The response on a new connection. It is valid until the next turn. */
const char *fetch(struct rig *rig, const char *request);
const char *fetch_formatted(struct rig *rig, const char *format, ...) PRINTF_LIKE(2, 3);

int status_of(const char *response);
const char *body_of(const char *response);
/* The first position in a JSON body. */
struct position_text position_in(const char *response);

int run_framing_cases(void);
int run_room_cases(void);
int run_trust_cases(void);
int run_event_cases(void);
