/* Values that are lists, with spaces or commas between their items. Each returns 0 or -EINVAL. */
#pragma once

#include "core/settings.h"

#define LIST_SEPARATORS " \t,"

int lists_parse_origins(const char *text, struct origin_list *origins);
int lists_parse_prefixes(const char *text, struct prefix_list *prefixes);
