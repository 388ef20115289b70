#include "control/rpc/lifetime.h"

#include "base/units.h"
#include "core/publish.h"

int lifetime_of(const json_t *params, uint64_t *ns, struct error *error)
{
	const char *text = json_string_value(json_object_get(params, "for"));

	*ns = 0;
	if (!text ||
	    (units_parse_time(text, ns) == 0 && *ns > 0 && *ns <= LIFETIME_LONGEST_MS * NS_PER_MS))
		return 0;
	return error_set(
		error, RPC_INVALID_PARAMS,
		"--for takes a time such as 90s, 10m or 24h, above 0 and within a century, "
		"not '%.40s'; leave it out for no end",
		text);
}
