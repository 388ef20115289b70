#include "control/yodeld/cursor.h"

#include "base/position.h"
#include "core/census.h"

/* It is written like a position: a place, in one life of the daemon. */
int cursor_take(const struct daemon *daemon, struct rpc_call *call, uint64_t *cursor)
{
	const char *text = json_string_value(json_object_get(call->params, "cursor"));
	struct position place = { .epoch = daemon->started_ns };

	if (text && position_parse(bytes_of_text(text), &place))
		return error_set(&call->error, RPC_INVALID_PARAMS,
				 "\"cursor\" must be the \"next\" of the page before");
	if (place.epoch != daemon->started_ns)
		return error_set(
			&call->error, RPC_FAILED,
			"yodeld has been replaced since this listing began; start it again");
	*cursor = place.sequence;
	return 0;
}

json_t *cursor_make_page(const struct daemon *daemon, const char *name, json_t *entries,
			 uint64_t next)
{
	struct position_text text = position_text((struct position){ daemon->started_ns, next });

	return json_pack("{so ss?}", name, entries, "next", next == CENSUS_END ? NULL : text.text);
}
