/* A message's way through the codec: published, answered, and framed for subscribers. */
#pragma once

#include "core/publish.h"

extern const struct format resp2_format, resp3_format;

/* A publication's tag: how it is answered. */
enum message_answer {
	ANSWER_WITH_RECEIVERS,
	ANSWER_WITH_OK,
};

void messages_publish(struct session *session, const struct publication *publication);
void messages_answer_receipt(struct session *session, const struct receipt *receipt);
