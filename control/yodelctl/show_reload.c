#include "control/yodelctl/fields.h"
#include "control/yodelctl/show.h"

static void show_keys(const char *label, const json_t *keys)
{
	for (size_t i = 0; i < json_array_size(keys); i++)
		row(i ? "" : label, "%s", safe(json_string_value(json_array_get(keys, i))));
}

void show_reload(json_t *result)
{
	const json_t *applied = json_object_get(result, "applied");

	if (!json_array_size(applied))
		row("applied", "no change");
	show_keys("applied", applied);
	show_keys("on restart", json_object_get(result, "needs_restart"));
}
