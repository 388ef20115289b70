#include "cluster/ack.h"

#include <nats/nats.h>

#include "base/macros.h"

/* Any other error proves nothing. */
static const struct {
	jsErrCode code;
	enum ack_kind kind;
	const char *words; /* that its description must have, where the code has many causes */
} errors[] = {
	{ JSStreamWrongLastSequenceErr, ACK_CONFLICT, "" },
	{ JSSequenceNotFoundErr, ACK_CONFLICT, "" },
	{ JSStreamMsgDeleteFailed, ACK_CONFLICT, "no message found" },
	{ JSStreamMessageExceedsMaximumErr, ACK_TOO_LARGE, "" },
	{ JSStreamStoreFailedErr, ACK_TOO_LARGE, "large" },
	{ JSStreamStoreFailedErr, ACK_FULL, "exceeded" },
	{ JSAccountResourcesExceededErr, ACK_FULL, "" },
	{ JSInsufficientResourcesErr, ACK_FULL, "" },
	{ JSStorageResourcesExceededErr, ACK_FULL, "" },
	{ JSStreamSealedErr, ACK_FULL, "" },
};

/* What follows a key, or nothing. There is an answer for every record, and a search costs far less
 * than a tree of JSON would. It is sound because a quote inside a string has a backslash. */
static struct bytes value_of(struct bytes json, const char *quoted_key)
{
	size_t len = strlen(quoted_key);
	const uint8_t *key = json.len ? memmem(json.data, json.len, quoted_key, len) : NULL;
	struct bytes value = bytes_after(json, key ? (size_t)(key - json.data) + len : json.len);

	while (value.len && value.data[0] == ' ')
		value = bytes_after(value, 1);
	return value;
}

static bool is_true(struct bytes value)
{
	return value.len && value.data[0] == 't';
}

static uint64_t number_of(struct bytes value)
{
	uint64_t number = 0;

	for (size_t i = 0; i < value.len && value.data[i] >= '0' && value.data[i] <= '9'; i++)
		number = number * 10 + (value.data[i] - '0');
	return number;
}

static struct ack parse_error(struct bytes error)
{
	struct bytes text = value_of(error, "\"description\":");
	uint64_t code = number_of(value_of(error, "\"err_code\":"));
	struct ack ack = { .kind = ACK_UNCLEAR };

	for (size_t i = 1; i < MIN(text.len, sizeof(ack.reason)) && text.data[i] != '"'; i++)
		ack.reason[i - 1] = (char)text.data[i];
	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (errors[i].code == code && strstr(ack.reason, errors[i].words))
			ack.kind = errors[i].kind;
	return ack;
}

struct ack ack_parse(struct bytes json)
{
	struct bytes error = value_of(json, "\"error\":");
	struct ack ack = { .kind = ACK_UNCLEAR };

	if (error.len)
		return parse_error(error);
	ack.sequence = number_of(value_of(json, "\"seq\":"));
	if (ack.sequence)
		ack.kind = is_true(value_of(json, "\"duplicate\":")) ? ACK_DUPLICATE : ACK_DONE;
	else if (is_true(value_of(json, "\"success\":")))
		ack.kind = ACK_DONE;
	return ack;
}
