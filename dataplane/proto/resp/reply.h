/* Queueing replies. Each is queued whole, and behind the receipts of earlier publishes. */
#pragma once

#include "core/session.h"
#include "proto/resp/encode.h"

/* How much of a client's word an error repeats. */
#define REPLY_QUOTED_MAX 128

#define NOT_AN_INTEGER "ERR value is not an integer or out of range"
#define SYNTAX_ERROR "ERR syntax error"

/* A writer over the shard's scratch, for a reply of bounded size. Do not call the core before
 * reply_send(). */
struct writer reply_start(struct session *session);
void reply_send(struct session *session, const struct writer *out);

void reply_ok(struct session *session);
void reply_status(struct session *session, const char *status);
void reply_integer(struct session *session, int64_t integer);
void reply_null(struct session *session);
/* A bulk string of any size, which is copied once, alone or between bytes that are RESP already. */
void reply_bulk(struct session *session, struct bytes bytes);
void reply_bulk_between(struct session *session, struct bytes before, struct bytes bytes,
			struct bytes after);

/* `error` starts with its code, such as ERR. */
void reply_error(struct session *session, const char *error);
/* An error in parts: reply_start_error(), any more text, and reply_send_error(). */
struct writer reply_start_error(struct session *session, const char *error);
void reply_send_error(struct session *session, struct writer *out);
/* Writes at most `max` bytes of a client's word in quotes, such that it cannot end the error. */
void reply_quote(struct writer *out, struct bytes word, size_t max);

void reply_encode_refusal(struct writer *out, enum refusal refusal);
/* Returns whether there was a refusal. For REFUSAL_NOT_YET it sends nothing. */
bool reply_refusal(struct session *session, enum refusal refusal);

/* Writes the elements of an array, and returns how many. It may look at rooms, and is called
 * again with more room if they did not fit. */
typedef uint32_t reply_lister(struct session *session, const void *context, struct writer *out);
/* An array whose length and size are not known beforehand. */
void reply_list(struct session *session, reply_lister *list, const void *context);
