/* The parts of JSON that HTTP's listings and /ws spell alike. */
#pragma once

#include "base/writer.h"
#include "core/batch.h"

/* A name is printable, so JSON at most doubles it. */
#define JSON_MEMBER_BYTES_MAX \
	(2 * (size_t)MEMBER_NAME_MAX + \
	 sizeof(",{'name':'','session':'18446744073709551615','vouched':false}"))

/* One field, with a comma before it. */
void json_put_session(struct writer *out, uint64_t session_id);
/* The fields sender, session and vouched, with no comma at either end. */
void json_put_sender(struct writer *out, const struct batch *batch);
/* An object, for a list of members. */
void json_put_member(struct writer *out, struct bytes name, uint64_t session_id, bool is_vouched);
