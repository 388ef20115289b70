/* The log and the drain, for their own commands and for the status. */
#include <inttypes.h>

#include "control/yodelctl/fields.h"
#include "control/yodelctl/show.h"

void show_log(json_t *log)
{
	row("log", "%s, as %s, to %s", text_at(log, "level"), text_at(log, "format"),
	    has_text(log, "file") ? text_at(log, "file") : "stderr");
	if (has_text(log, "error"))
		row("LOG FAILS", "%s", text_at(log, "error"));
}

void show_drain(json_t *result)
{
	const json_t *drain = json_object_get(result, "drain");
	uint64_t left = number_at(drain, "sessions_left"),
		 left_s = number_at(drain, "seconds_left");

	if (!json_is_object(drain))
		row("drain", "off; new clients are served");
	else if (!left)
		row("DRAINED", "no session is left; 'yodelctl drain --cancel' serves again");
	else if (left_s)
		row("DRAINING", "%s session%s left, to go within %" PRIu64 " s",
		    units_count_text(left).text, left == 1 ? "" : "s", left_s);
	else
		row("DRAINING", "%s session%s still closing", units_count_text(left).text,
		    left == 1 ? "" : "s");
}
