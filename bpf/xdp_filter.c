#include "bpf/xdp_filter.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/macros.h"

enum map {
	MAP_TRIE,
	MAP_GUARDS,
	MAP_METER,
	MAP_TALLIES,
	MAP_COUNT,
};

/* Rules that are added in a change can briefly be there beside those that it removes. */
#define TRIE_ENTRIES (2 * RULES_MAX + PREFIX_LIST_MAX)

static const struct shape {
	const char *name; /* in bpf/filter.bpf.h */
	enum bpf_map_type type;
	uint32_t key_bytes, value_bytes, entries, flags;
} shapes[MAP_COUNT] = {
	[MAP_TRIE] = { "filter_trie", BPF_MAP_TYPE_LPM_TRIE, sizeof(struct trie_key),
		       sizeof(struct trie_value), TRIE_ENTRIES, BPF_F_NO_PREALLOC },
	[MAP_GUARDS] = { "filter_guards", BPF_MAP_TYPE_HASH, sizeof(struct filter_target),
			 sizeof(__u32), GUARDS_MAX, BPF_F_NO_PREALLOC },
	[MAP_METER] = { "filter_meter", BPF_MAP_TYPE_ARRAY, sizeof(__u32), sizeof(struct meter), 1,
			BPF_F_MMAPABLE },
	[MAP_TALLIES] = { "filter_tallies", BPF_MAP_TYPE_PERCPU_ARRAY, sizeof(__u32),
			  sizeof(struct filter_tally), 1, 0 },
};

struct xdp_filter {
	int fds[MAP_COUNT];
	unsigned fd_count;
	struct meter *meter;
	int cpu_count;
	struct filter_tally per_cpu[]; /* room to read the tallies into */
};

static struct trie_key key_of(const struct prefix *prefix, uint32_t list)
{
	struct trie_key key = {
		.bits = TRIE_LIST_BITS + prefix->bits,
		.list = list | (ip_is_v4(&prefix->ip) ? TRIE_IPV4 : 0),
	};

	memcpy(key.address, &prefix->ip, sizeof(key.address));
	return key;
}

static int put(struct xdp_filter *self, struct trie_key key, enum rule_action action)
{
	return bpf_map_update_elem(self->fds[MAP_TRIE], &key,
				   &(struct trie_value){ .action = action }, BPF_ANY);
}

static int make_maps(struct xdp_filter *self)
{
	void *meter;

	for (const struct shape *shape = shapes; shape < shapes + MAP_COUNT; shape++) {
		LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = shape->flags);
		int fd = bpf_map_create(shape->type, shape->name, shape->key_bytes,
					shape->value_bytes, shape->entries, &options);

		if (fd < 0)
			return fd;
		self->fds[self->fd_count++] = fd;
	}
	meter = mmap(NULL, sizeof(*self->meter), PROT_READ | PROT_WRITE, MAP_SHARED,
		     self->fds[MAP_METER], 0);
	if (meter == MAP_FAILED)
		return -errno;
	self->meter = meter;
	return 0;
}

int xdp_filter_open(const struct prefix_list *trusted_proxies, struct xdp_filter **filter)
{
	int cpu_count = libbpf_num_possible_cpus(), result;
	struct xdp_filter *self;

	if (cpu_count < 0)
		return cpu_count;
	self = calloc(1, sizeof(*self) + (size_t)cpu_count * sizeof(self->per_cpu[0]));
	if (!self)
		return -ENOMEM;
	self->cpu_count = cpu_count;
	result = make_maps(self);
	for (unsigned i = 0; !result && i < trusted_proxies->count; i++)
		result = put(self, key_of(&trusted_proxies->items[i], TRIE_PROXIES), RULE_ALLOW);
	if (result)
		xdp_filter_close(self);
	else
		*filter = self;
	return result;
}

void xdp_filter_close(struct xdp_filter *filter)
{
	if (!filter)
		return;
	if (filter->meter)
		munmap(filter->meter, sizeof(*filter->meter));
	while (filter->fd_count)
		close(filter->fds[--filter->fd_count]);
	free(filter);
}

int xdp_filter_lend(const struct xdp_filter *filter, struct bpf_object *program)
{
	int result = 0;

	for (enum map map = 0; !result && map < MAP_COUNT; map++)
		result = bpf_map__reuse_fd(bpf_object__find_map_by_name(program, shapes[map].name),
					   filter->fds[map]);
	return result;
}

struct meter *xdp_filter_meter(const struct xdp_filter *filter)
{
	return filter->meter;
}

static int take_step(struct xdp_filter *self, const struct rules_walk *walk)
{
	struct trie_key key;

	if (rules_step_is_kept(walk))
		return 0;
	if (walk->after)
		return put(self, key_of(&walk->after->prefix, 0), walk->after->action);
	key = key_of(&walk->before->prefix, 0);
	return bpf_map_delete_elem(self->fds[MAP_TRIE], &key);
}

int xdp_filter_change_rules(struct xdp_filter *filter, const struct rules *before,
			    const struct rules *after)
{
	struct rules_walk onward = { .sets = { before, after } };
	struct rules_walk back = { .sets = { after, before } };
	size_t steps = 0;
	int result = 0;

	while (rules_step(&onward) && !(result = take_step(filter, &onward)))
		steps++;
	while (result && steps-- && rules_step(&back))
		take_step(filter, &back);
	return result;
}

void xdp_filter_change_guards(struct xdp_filter *filter, const struct guards *before,
			      const struct guards *after)
{
	int fd = filter->fds[MAP_GUARDS];

	for (const struct guarded *old = before->items; old < before->items + before->count; old++)
		if (guards_find(after, &old->target) == GUARD_NONE)
			bpf_map_delete_elem(fd, &old->target);
	for (const struct guarded *now = after->items; now < after->items + after->count; now++)
		if (guards_find(before, &now->target) != now->guard)
			bpf_map_update_elem(fd, &now->target, &now->guard, BPF_ANY);
}

/* The longest match that is no longer than a rule's own prefix is that rule. */
uint64_t xdp_filter_hits(const struct xdp_filter *filter, const struct rule *rule)
{
	struct trie_key key = key_of(&rule->prefix, 0);
	struct trie_value value = { 0 };

	bpf_map_lookup_elem(filter->fds[MAP_TRIE], &key, &value);
	return value.hits;
}

struct filter_tally xdp_filter_tally(struct xdp_filter *filter)
{
	struct filter_tally total = { 0 };

	if (bpf_map_lookup_elem(filter->fds[MAP_TALLIES], &(uint32_t){ 0 }, filter->per_cpu))
		return total;
	for (int cpu = 0; cpu < filter->cpu_count; cpu++) {
		total.denied += filter->per_cpu[cpu].denied;
		total.over_rate += filter->per_cpu[cpu].over_rate;
	}
	return total;
}
