#include <stdio.h>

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

static void show_choice(const char *label, const json_t *values)
{
	if (values)
		row(label, "%s; the file has %s", text_at(values, "live"), text_at(values, "file"));
}

void show_drift(const json_t *drift)
{
	const json_t *rules = json_object_get(drift, "filter_rules");
	const json_t *rate = json_object_get(drift, "filter_rate");

	if (!json_object_size(drift))
		return;
	puts("\nWhere it differs from the file, as last read:");
	show_choice("mode", json_object_get(drift, "mode"));
	show_choice("log level", json_object_get(drift, "log_level"));
	if (rules)
		row("filter rules", "%s added, %s changed, %s removed",
		    count_at(rules, "added").text, count_at(rules, "changed").text,
		    count_at(rules, "removed").text);
	if (rate)
		row("filter rate", "%s; the file has %s", count_at(rate, "live").text,
		    count_at(rate, "file").text);
	if (number_at(drift, "bans"))
		row("bans", "%s", count_at(drift, "bans").text);
	show_keys("on restart", json_object_get(drift, "needs_restart"));
}
