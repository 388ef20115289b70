/* A set of rules, in which the longest prefix that contains an address decides.
 *
 * Threading: but for its hit counts it never changes, so all workers share one. A change makes a
 * new set, in time that is linear in its size.
 */
#pragma once

#include <stdatomic.h>

#include "base/prefix.h"
#include "filter/shared.h"

#define RULES_MAX 250000

enum rule_origin {
	RULE_FROM_CONFIG,
	RULE_ADDED_LIVE,
};

struct rule {
	struct prefix prefix; /* with no bit set past its length */
	uint8_t action; /* enum rule_action */
	uint8_t origin; /* enum rule_origin */
	uint32_t enclosing; /* the set's own: 1 more than the index of the next shorter, or 0 */
};

struct rules {
	uint32_t count;
	_Atomic uint64_t *hits; /* apart, so that counting does not evict what searches read */
	struct rule items[]; /* IPv4 first, then by address, then shortest first */
};

/* Sorts `changes`, of which each adds, replaces or removes the rule for its prefix; those for one
 * prefix must agree. Every count starts at 0. NULL when out of memory; release it with free(). */
struct rules *rules_change(const struct rules *before, struct rule *changes, size_t count);
extern const struct rules no_rules;

/* Each gives NULL if there is none. No IPv6 prefix contains an IPv4 address, not even ::/0. */
const struct rule *rules_match(const struct rules *rules, const struct ip *ip);
const struct rule *rules_find(const struct rules *rules, const struct prefix *prefix);
/* The index of the first rule that sorts after `prefix`. */
uint32_t rules_after(const struct rules *rules, const struct prefix *prefix);

static inline _Atomic uint64_t *rules_hits(const struct rules *rules, const struct rule *rule)
{
	return &rules->hits[rule - rules->items];
}

/* A walk over every prefix of two sets, with its rule in each or NULL. Set only `sets`. */
struct rules_walk {
	const struct rules *sets[2];
	uint32_t next[2];
	const struct rule *before, *after;
};

bool rules_step(struct rules_walk *walk);

/* Whether the walk is at a rule that does the same in both. */
static inline bool rules_step_is_kept(const struct rules_walk *walk)
{
	return walk->before && walk->after && walk->before->action == walk->after->action;
}
