/* The filter's rules as people write them. yodeld and yodelctl both check them with this. */
#pragma once

#include "base/error.h"
#include "filter/rules.h"

#define PREFIX_SEPARATORS " \t\r\n,"

extern const char *const rule_action_names[];
/* Returns whether `name` is one of them. */
bool filter_parse_action(const char *name, enum rule_action *action);

/* An error quotes the text and gives the cause. */
int filter_parse_prefix(struct bytes text, struct prefix *prefix, struct error *error);

/* Makes a new set from `before` and the configuration's list of prefixes for one action. */
int filter_parse_list(const struct rules *before, const char *list, enum rule_action action,
		      struct rules **after, struct error *error);

/* Fails, with the remedy, for a set of more than RULES_MAX. */
int filter_check_size(size_t count, struct error *error);
