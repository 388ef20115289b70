#include "filter/rules.h"

#include <endian.h>
#include <stdlib.h>

#include "base/macros.h"

const struct rules no_rules;

static inline uint64_t half_of(const struct ip *ip, size_t half)
{
	uint64_t number;

	memcpy(&number, ip->bytes + half * sizeof(number), sizeof(number));
	return be64toh(number);
}

static inline int compare(const struct prefix *a, const struct prefix *b)
{
	if (ip_is_v4(&a->ip) != ip_is_v4(&b->ip))
		return ip_is_v4(&a->ip) ? -1 : 1;
	for (size_t half = 0; half < 2; half++)
		if (half_of(&a->ip, half) != half_of(&b->ip, half))
			return half_of(&a->ip, half) < half_of(&b->ip, half) ? -1 : 1;
	return (int)a->bits - (int)b->bits;
}

static int compare_rules(const void *a, const void *b)
{
	return compare(&((const struct rule *)a)->prefix, &((const struct rule *)b)->prefix);
}

uint32_t rules_after(const struct rules *rules, const struct prefix *prefix)
{
	uint32_t low = 0, high = rules->count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (compare(&rules->items[middle].prefix, prefix) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Prefixes nest or are apart, so any that contains `ip` is the last one that starts at or before
 * it, or encloses that one. `last` and the result are 1 more than an index, or 0. */
static uint32_t climb(const struct rules *rules, uint32_t last, const struct ip *ip)
{
	for (; last; last = rules->items[last - 1].enclosing) {
		const struct prefix *prefix = &rules->items[last - 1].prefix;

		if (ip_is_v4(&prefix->ip) == ip_is_v4(ip) && prefix_contains(prefix, ip))
			break;
	}
	return last;
}

const struct rule *rules_match(const struct rules *rules, const struct ip *ip)
{
	uint32_t found = climb(rules, rules_after(rules, &(struct prefix){ *ip, IP_BITS }), ip);

	return found ? &rules->items[found - 1] : NULL;
}

const struct rule *rules_find(const struct rules *rules, const struct prefix *prefix)
{
	uint32_t after = rules_after(rules, prefix);
	const struct rule *last = after ? &rules->items[after - 1] : NULL;

	return last && compare(&last->prefix, prefix) == 0 ? last : NULL;
}

static void append(struct rules *rules, struct rule rule)
{
	rule.enclosing = climb(rules, rules->count, &rule.prefix.ip);
	rules->items[rules->count++] = rule;
}

static struct rules *make_empty(size_t capacity)
{
	size_t hits_at = roundup(sizeof(struct rules) + capacity * sizeof(struct rule), CACHE_LINE);
	struct rules *rules = calloc(1, hits_at + capacity * sizeof(rules->hits[0]));

	if (rules)
		rules->hits = (void *)((char *)rules + hits_at);
	return rules;
}

struct rules *rules_change(const struct rules *before, struct rule *changes, size_t count)
{
	const struct rule *old = before->items, *end = old + before->count;
	struct rules *rules = make_empty(before->count + count);

	if (!rules)
		return NULL;
	if (count)
		qsort(changes, count, sizeof(*changes), compare_rules);
	for (size_t i = 0; i < count; i++) {
		if (i && compare_rules(&changes[i - 1], &changes[i]) == 0)
			continue;
		for (int order; old < end && (order = compare_rules(old, &changes[i])) <= 0; old++)
			if (order)
				append(rules, *old);
		if (changes[i].action != RULE_REMOVE)
			append(rules, changes[i]);
	}
	while (old < end)
		append(rules, *old++);
	return rules;
}

static const struct rule *peek(const struct rules_walk *walk, unsigned side)
{
	const struct rules *rules = walk->sets[side];

	return walk->next[side] < rules->count ? &rules->items[walk->next[side]] : NULL;
}

bool rules_step(struct rules_walk *walk)
{
	const struct rule *before = peek(walk, 0), *after = peek(walk, 1);
	int order = before && after ? compare_rules(before, after) : 0;

	walk->before = order <= 0 ? before : NULL;
	walk->after = order >= 0 ? after : NULL;
	walk->next[0] += walk->before != NULL;
	walk->next[1] += walk->after != NULL;
	return before || after;
}
