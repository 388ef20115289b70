#include "control/filter.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "base/log.h"
#include "bpf/xdp_filter.h"
#include "control/filter_guards.h"
#include "control/filter_text.h"
#include "core/shard.h"

struct filter {
	struct hub *hub;
	struct xdp_filter *maps; /* NULL if it runs only in software */
	struct meter *meter; /* that of the maps, or else our own */
	struct rules *rules;
	struct guards *guards;
	uint64_t rate;
};

/* Pages that no source has touched take no memory. */
static struct meter *map_meter(void)
{
	void *meter = mmap(NULL, sizeof(struct meter), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return meter == MAP_FAILED ? NULL : meter;
}

static void adopt_policy(struct shard *shard, void *policy)
{
	screen_adopt(shard, policy);
}

/* With no workers yet, their shards are ours to write to. */
static void put_in_force(struct filter *self, struct workers *workers)
{
	struct screen_policy policy = {
		.is_on = self->rules->count || self->rate,
		.is_in_xdp = self->maps,
		.rules = self->rules,
		.guards = self->guards,
		.meter = self->meter,
	};

	shared_store(self->meter->interval_ns, self->rate ? NS_PER_S / self->rate : 0);
	shared_store(self->meter->is_needed, policy.is_on);
	if (workers)
		workers_call(workers, adopt_policy, &policy);
	for (unsigned i = 0; !workers && i < self->hub->shard_count; i++)
		screen_adopt(self->hub->shards[i], &policy);
}

/* Short of memory, the earlier addresses stay. */
void filter_refresh(struct filter *filter, struct workers *workers)
{
	struct guards *before = filter->guards, *after = filter_guards_new(filter->hub);

	if (after && filter->maps)
		xdp_filter_change_guards(filter->maps, before, after);
	if (after)
		filter->guards = after;
	put_in_force(filter, workers);
	if (after)
		free(before);
}

/* No worker counts in `before` any more, so nothing is missed. */
static void carry_hits(const struct rules *before, const struct rules *after)
{
	struct rules_walk walk = { .sets = { before, after } };

	while (rules_step(&walk))
		if (rules_step_is_kept(&walk) && *rules_hits(before, walk.before))
			*rules_hits(after, walk.after) += *rules_hits(before, walk.before);
}

static int tell_kernel(struct filter *self, const struct rules *after, struct error *error)
{
	int result = self->maps ? xdp_filter_change_rules(self->maps, self->rules, after) : 0;

	if (result)
		return error_set(error, result,
				 "the kernel did not take the rules: %s; give yodeld more memory, "
				 "or use fewer",
				 strerror(-result));
	return 0;
}

/* Takes `after`, which is NULL if there was no memory for it. */
static int install(struct filter *self, struct workers *workers, struct rules *after,
		   struct error *error)
{
	struct rules *before = self->rules;
	int result = after ? filter_check_size(after->count, error)
			   : error_set(error, -ENOMEM, "out of memory for the filter's rules");

	if (!result)
		result = tell_kernel(self, after, error);
	if (result) {
		free(after);
		return result;
	}
	self->rules = after;
	filter_refresh(self, workers);
	carry_hits(before, after);
	free(before);
	return 0;
}

static int make_parts(struct filter *self, bool wants_xdp, struct error *error)
{
	const struct prefix_list *proxies = &self->hub->settings->trusted_proxies;
	int result = wants_xdp ? xdp_filter_open(proxies, &self->maps) : 0;

	if (result)
		log_debug("the filter runs only in software: no BPF maps: %s", strerror(-result));
	self->meter = self->maps ? xdp_filter_meter(self->maps) : map_meter();
	self->rules = rules_change(&no_rules, NULL, 0);
	self->guards = calloc(1, sizeof(*self->guards));
	if (!self->meter || !self->rules || !self->guards)
		return error_set(error, -ENOMEM, "out of memory for the filter");
	if (getentropy(self->meter->secret, sizeof(self->meter->secret)))
		return error_set(error, -errno, "cannot get random bytes: %m; allow getrandom(2)");
	return 0;
}

int filter_open(const struct filter_options *options, struct hub *hub, struct filter **filter,
		struct error *error)
{
	struct filter *self = malloc(sizeof(*self));
	int result;

	if (!self)
		return error_set(error, -ENOMEM, "out of memory for the filter");
	*self = (struct filter){ .hub = hub, .rate = options->rate };
	result = make_parts(self, options->wants_xdp, error);
	if (!result)
		result = install(self, NULL, rules_change(options->rules, NULL, 0), error);
	if (result)
		filter_close(self);
	else
		*filter = self;
	return result;
}

void filter_close(struct filter *filter)
{
	if (!filter)
		return;
	if (filter->meter && !filter->maps)
		munmap(filter->meter, sizeof(*filter->meter));
	xdp_filter_close(filter->maps);
	free(filter->rules);
	free(filter->guards);
	free(filter);
}

const struct xdp_filter *filter_maps(const struct filter *filter)
{
	return filter->maps;
}

int filter_change(struct filter *filter, struct workers *workers, struct rule *changes,
		  size_t count, struct error *error)
{
	for (const struct rule *change = changes; change < changes + count; change++)
		if (change->action == RULE_REMOVE && !rules_find(filter->rules, &change->prefix))
			return error_set(error, -ENOENT,
					 "there is no rule for exactly %s; 'yodelctl filter list' "
					 "shows them",
					 prefix_text(&change->prefix).text);
	return install(filter, workers, rules_change(filter->rules, changes, count), error);
}

void filter_set_rate(struct filter *filter, struct workers *workers, uint64_t rate)
{
	filter->rate = rate;
	filter_refresh(filter, workers);
}

const struct rules *filter_rules(const struct filter *filter)
{
	return filter->rules;
}

uint64_t filter_hits(const struct filter *filter, const struct rule *rule)
{
	return *rules_hits(filter->rules, rule) +
	       (filter->maps ? xdp_filter_hits(filter->maps, rule) : 0);
}

uint64_t filter_rate(const struct filter *filter)
{
	return filter->rate;
}

void filter_collect_counts(struct filter *filter)
{
	struct counters *counters = &filter->hub->shards[0]->counters;
	struct filter_tally tally;

	if (!filter->maps)
		return;
	tally = xdp_filter_tally(filter->maps);
	counters->value[COUNTER_drop_xdp_denied] = tally.denied;
	counters->value[COUNTER_drop_xdp_rate] = tally.over_rate;
}
