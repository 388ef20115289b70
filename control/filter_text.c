#include "control/filter_text.h"

#include <errno.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "base/units.h"

#define QUOTED_MAX 100

const char *const rule_action_names[] = {
	[RULE_DENY] = "deny",
	[RULE_ALLOW] = "allow",
	[RULE_REMOVE] = "remove",
};

static int explain_unreadable(struct bytes text, struct error *error)
{
	int quoted = (int)MIN(text.len, QUOTED_MAX);
	struct bytes length = text, address = ascii_split(&length, '/');
	struct prefix alone;

	if (prefix_parse(address, &alone))
		return error_set(error, -EINVAL,
				 "'%.*s' is not a prefix: it does not start with an IPv4 or IPv6 "
				 "address; write it as 192.0.2.0/24 or 2001:db8::/32",
				 quoted, text.data);
	return error_set(error, -EINVAL,
			 "'%.*s' is not a prefix: its length must be a number from 0 to %d", quoted,
			 text.data, memchr(address.data, ':', address.len) ? IP_BITS : 32);
}

/* 10.1.2.3/8 may be a slip for /28, and to guess would deny sixteen million addresses. */
int filter_parse_prefix(struct bytes text, struct prefix *prefix, struct error *error)
{
	struct prefix network;

	if (prefix_parse(text, prefix))
		return explain_unreadable(text, error);
	network = prefix_network(prefix);
	if (ip_equal(&network.ip, &prefix->ip))
		return 0;
	return error_set(error, -EINVAL,
			 "'%.*s' has bits set past its length; write %s for the network, or %s "
			 "for the one address",
			 (int)text.len, text.data, prefix_text(&network).text,
			 ip_text(&prefix->ip).text);
}

int filter_check_size(size_t count, struct error *error)
{
	if (count <= RULES_MAX)
		return 0;
	return error_set(error, -E2BIG,
			 "that makes %s rules, and the filter holds at most %s; use fewer, shorter "
			 "prefixes",
			 units_count_text(count).text, units_count_text(RULES_MAX).text);
}

/* Empty at the end of the list. */
static struct bytes next_word(const char **list)
{
	const char *start = *list + strspn(*list, PREFIX_SEPARATORS);

	*list = start + strcspn(start, PREFIX_SEPARATORS);
	return bytes_of(start, (size_t)(*list - start));
}

static int parse_words(const struct rules *before, const char *list, enum rule_action action,
		       struct rule *rule, struct error *error)
{
	for (struct bytes word = next_word(&list); word.len; word = next_word(&list), rule++) {
		*rule = (struct rule){ .action = action, .origin = RULE_FROM_CONFIG };
		if (filter_parse_prefix(word, &rule->prefix, error))
			return -EINVAL;
		if (rules_find(before, &rule->prefix))
			return error_set(error, -EEXIST,
					 "%s is both denied and allowed; keep it in one list",
					 prefix_text(&rule->prefix).text);
	}
	return 0;
}

int filter_parse_list(const struct rules *before, const char *list, enum rule_action action,
		      struct rules **after, struct error *error)
{
	struct rule *changes;
	size_t count = 0;
	int result;

	for (const char *rest = list; next_word(&rest).len;)
		count++;
	if (filter_check_size(before->count + count, error))
		return -E2BIG;
	changes = calloc(count + 1, sizeof(*changes));
	if (!changes)
		return error_set(error, -ENOMEM, "out of memory");
	result = parse_words(before, list, action, changes, error);
	if (!result && !(*after = rules_change(before, changes, count)))
		result = error_set(error, -ENOMEM, "out of memory");
	free(changes);
	return result;
}

bool filter_parse_action(const char *name, enum rule_action *action)
{
	for (*action = 0; *action < ARRAY_SIZE(rule_action_names); ++*action)
		if (strcmp(name, rule_action_names[*action]) == 0)
			return true;
	return false;
}
