#include "proto/json_fields.h"

#include "base/json.h"

void json_put_session(struct writer *out, uint64_t session_id)
{
	writer_text(out, ",\"session\":\"");
	writer_decimal(out, session_id);
	writer_u8(out, '"');
}

void json_put_sender(struct writer *out, const struct batch *batch)
{
	writer_text(out, "\"sender\":");
	json_put_string(out, batch_sender(batch));
	json_put_session(out, batch->sender_id);
	writer_text(out, ",\"vouched\":");
	json_put_bool(out, batch->vouched);
}

void json_put_member(struct writer *out, struct bytes name, uint64_t session_id, bool is_vouched)
{
	writer_text(out, "{\"name\":");
	json_put_string(out, name);
	json_put_session(out, session_id);
	writer_text(out, ",\"vouched\":");
	json_put_bool(out, is_vouched);
	writer_u8(out, '}');
}
