/* Handlers that publish, and that read or forget a room's last value. */
#pragma once

#include "proto/http/request.h"

void http_publish(struct http_request *request);
void http_put_last_value(struct http_request *request);
/* For the rows of those two. */
bool http_is_sound_publish(const struct http_request *request);
void http_get_last_value(struct http_request *request);
void http_delete_last_value(struct http_request *request);

/* For the codec's published(): the response to a publish. */
void http_answer_receipt(struct session *session, const struct receipt *receipt);
