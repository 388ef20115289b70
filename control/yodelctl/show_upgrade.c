#include <inttypes.h>

#include "control/yodelctl/fields.h"
#include "control/yodelctl/show.h"

static void show_process(const char *label, const json_t *process)
{
	row(label, "yodeld %s, pid %" PRIu64, text_at(process, "version"),
	    number_at(process, "pid"));
}

void show_upgrade(json_t *result)
{
	show_process("was", json_object_get(result, "old"));
	show_process("now", json_object_get(result, "new"));
	row("mode", "%s", text_at(result, "mode"));
	row("paused", "%s", units_time_rounded(number_at(result, "paused_ns")).text);
}
