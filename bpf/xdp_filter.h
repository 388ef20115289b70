/* The filter's maps in the kernel. They are made once and lent to each XDP program that is loaded,
 * so rules and counts survive attaching afresh.
 *
 * Threading: one thread at a time.
 */
#pragma once

#include "bpf/filter_maps.h"
#include "filter/guards.h"
#include "filter/rules.h"

struct bpf_object;
struct xdp_filter;

/* All that return an int give 0 or a negative errno. */

int xdp_filter_open(const struct prefix_list *trusted_proxies, struct xdp_filter **filter);
/* Accepts NULL. */
void xdp_filter_close(struct xdp_filter *filter);

/* To a program that is open and not yet loaded. */
int xdp_filter_lend(const struct xdp_filter *filter, struct bpf_object *program);
/* The program's own, mapped into this process until the filter closes. It starts zeroed. */
struct meter *xdp_filter_meter(const struct xdp_filter *filter);

/* `before` is what the kernel has. A rule that stays keeps its count. A failure is undone. */
int xdp_filter_change_rules(struct xdp_filter *filter, const struct rules *before,
			    const struct rules *after);
/* A port that the kernel has no memory for is left to the software. */
void xdp_filter_change_guards(struct xdp_filter *filter, const struct guards *before,
			      const struct guards *after);

/* The rule must be one that the kernel has. */
uint64_t xdp_filter_hits(const struct xdp_filter *filter, const struct rule *rule);
struct filter_tally xdp_filter_tally(struct xdp_filter *filter);
