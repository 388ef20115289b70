/* The filter: the rules and the rate, kept the same in the XDP program and on every worker.
 *
 * Threading: the control thread makes these calls. A change is in force when its call returns, and
 * one that fails changes nothing.
 */
#pragma once

#include "filter/rules.h"
#include "worker/worker.h"

struct filter;
struct xdp_filter;

struct filter_options {
	const struct rules *rules; /* copied */
	uint64_t rate;
	bool wants_xdp; /* where the kernel refuses, the software does it all */
};

/* Before the workers start, so that no packet comes too early for it. It borrows the hub. */
int filter_open(const struct filter_options *options, struct hub *hub, struct filter **filter,
		struct error *error);
/* Once the workers have stopped. Accepts NULL. */
void filter_close(struct filter *filter);

/* The maps for an XDP program, or NULL. */
const struct xdp_filter *filter_maps(const struct filter *filter);

/* `changes` are as for rules_change(). To remove a rule that is not there is an error. */
int filter_change(struct filter *filter, struct workers *workers, struct rule *changes,
		  size_t count, struct error *error);
/* In packets a second from one source, up to METER_RATE_MAX; 0 is no limit. */
void filter_set_rate(struct filter *filter, struct workers *workers, uint64_t rate);
/* Reads the host's addresses again, as each change does. */
void filter_refresh(struct filter *filter, struct workers *workers);

/* Valid until the next change. */
const struct rules *filter_rules(const struct filter *filter);
uint64_t filter_hits(const struct filter *filter, const struct rule *rule);
uint64_t filter_rate(const struct filter *filter);
/* Brings drop_xdp_denied and drop_xdp_rate up to date. Call it before reading the counters. */
void filter_collect_counts(struct filter *filter);
