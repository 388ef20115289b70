/* All that the server says in the JSON protocol. An `id` may be WS_NO_ID, and then there is no ok.
 */
#pragma once

#include "proto/websocket/connection.h"

/* The most that a byte can become in a JSON string, as in \u0000. */
#define WS_ESCAPE_GROWTH 6

/* Messages and presence. */
extern const struct format ws_json_format;

void ws_say_hello(struct session *session);
void ws_put_heartbeat(struct writer *out);
void ws_put_close(struct writer *out, const struct ws_farewell *farewell);

void ws_say_error(struct session *session, uint32_t id, const char *code, const char *reason);
void ws_say_refusal(struct session *session, uint32_t id, enum refusal refusal);

void ws_say_ok(struct session *session, uint32_t id);
/* An ok with the session's name, and when its token runs out. */
void ws_say_identity(struct session *session, uint32_t id);
void ws_say_published(struct session *session, uint32_t id, struct position position);
/* For the codec's joined(): the ok, by the admission's tag, and then any gap. */
void ws_say_joined(struct session *session, const struct admission *admission);
void ws_say_evicted(struct session *session, struct bytes room, enum space space);
/* `value` may be NULL. */
void ws_say_value(struct session *session, uint32_t id, const struct batch *value);
void ws_say_cleared(struct session *session, uint32_t id, bool had_one);

/* Adds a member to a list, as a roster_visitor whose context is a writer. */
void ws_list_member(void *list, struct bytes name, uint64_t session_id, bool is_vouched);
void ws_say_members(struct session *session, uint32_t id, struct bytes list, uint32_t count);
