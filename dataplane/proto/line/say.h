/* The lines that the server sends. Whatever a client chose is escaped on the way out, so nothing
 * can forge a line or drive a terminal. */
#pragma once

#include "core/session.h"

/* A reply that is being built, for one session. It lives on the stack, and holds the longest. */
struct reply {
	struct writer out;
	uint8_t buffer[2048];
};

/* Starts a line with "* " for a notice or "! " for an error, and then `text`. */
struct writer *say_notice(struct reply *reply, const char *text);
struct writer *say_error(struct reply *reply, const char *text);
/* LF or CRLF, as the session's format has it. */
void say_line_end(const struct session *session, struct writer *out);
/* Ends the line and queues it. */
void say_end(struct session *session, struct reply *reply);

/* A whole error line; nothing for REFUSAL_NONE. */
void say_refusal(struct session *session, enum refusal refusal);
/* As in "1 member" and "2 members". */
void say_count(struct writer *out, uint64_t count, const char *noun);

void say_greeting(struct stream *stream);
void say_turn_away(const char *cause, struct writer *out);
void say_receipt(struct session *session, const struct receipt *receipt);
void say_joined(struct session *session, const struct admission *admission);
void say_evicted(struct session *session, struct bytes room, enum space space);
void say_farewell(struct session *session, enum close_reason reason);

extern const struct format line_format, line_crlf_format;
