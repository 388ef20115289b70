#include <stdio.h>
#include <string.h>

#include "control/yodelctl/fields.h"
#include "control/yodelctl/show.h"

static void show_rules(const json_t *rules)
{
	int width = (int)strlen("prefix");

	for (size_t i = 0; i < json_array_size(rules); i++)
		width = MAX(width, (int)strlen(text_at(json_array_get(rules, i), "prefix")));
	printf("\naction  %-*s  origin  hits\n", width, "prefix");
	for (size_t i = 0; i < json_array_size(rules); i++) {
		const json_t *rule = json_array_get(rules, i);

		printf("%-6s  %-*s  %-6s  %s\n", text_at(rule, "action"), width,
		       text_at(rule, "prefix"), text_at(rule, "origin"),
		       count_at(rule, "hits").text);
	}
}

void show_filter(json_t *filter)
{
	const json_t *rules = json_object_get(filter, "rules");

	printf("%s rule%s and ", count_at(filter, "count").text,
	       number_at(filter, "count") == 1 ? "" : "s");
	if (number_at(filter, "rate"))
		printf("%s packets a second from each source", count_at(filter, "rate").text);
	else
		printf("no rate limit");
	printf(", in %s\n",
	       json_is_true(json_object_get(filter, "xdp")) ? "XDP and software" : "software");
	if (json_array_size(rules))
		show_rules(rules);
}

void show_bans(json_t *result)
{
	const json_t *bans = json_object_get(result, "bans");

	if (!json_array_size(bans))
		puts("nobody is banned");
	for (size_t i = 0; i < json_array_size(bans); i++) {
		const json_t *ban = json_array_get(bans, i);
		uint64_t left_s = number_at(ban, "seconds_left");

		printf("%s is banned%s%s\n", text_at(ban, "name"), left_s ? " for " : "",
		       left_s ? units_time_rounded(left_s * NS_PER_S).text : "");
	}
}

void show_token(json_t *result)
{
	puts(text_at(result, "token"));
}
