/* What the rows of commands.c run. Each writes its command's whole answer. */
#pragma once

#include "core/pass.h"
#include "proto/resp/commands.h"

/* pubsub.c, in the space that the command's row names. */
void resp_subscribe(struct call *call);
void resp_unsubscribe(struct call *call);
void resp_publish(struct call *call);
void resp_pubsub_channels(struct call *call);
void resp_pubsub_numsub(struct call *call);
void resp_pubsub_numpat(struct call *call);
/* Leaves everything, with no confirmations. */
void resp_leave_all(struct session *session);
/* For the codec. */
void resp_evicted(struct session *session, struct bytes name, enum space space);

/* values.c */
void resp_get(struct call *call);
void resp_set(struct call *call);
/* Whether SET would publish, and not complain of its options. */
bool resp_set_is_sound(struct words arguments);
void resp_del(struct call *call);
/* Whether the session has a right to all the names in the call. If not, it has been told why. */
bool resp_check_rooms(const struct call *call, enum right right);

/* connection.c */
void resp_ping(struct call *call);
void resp_echo(struct call *call);
void resp_hello(struct call *call);
void resp_auth(struct call *call);
void resp_reset(struct call *call);
void resp_quit(struct call *call);
void resp_select(struct call *call);
void resp_client_id(struct call *call);
void resp_client_getname(struct call *call);
void resp_client_setname(struct call *call);

/* server.c */
void resp_info(struct call *call);
void resp_config_get(struct call *call);

/* catalogue.c */
void resp_help(struct call *call);
void resp_command_count(struct call *call);
void resp_command_info(struct call *call);
void resp_command_docs(struct call *call);
