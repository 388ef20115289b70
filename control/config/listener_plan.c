#include "control/config/listener_plan.h"

#include <errno.h>

static bool is_same_socket(const struct listener *a, const struct listener *b)
{
	if (a->kind != b->kind)
		return false;
	return a->kind == LISTENER_UNIX ? strcmp(a->path, b->path) == 0
					: endpoint_equal(&a->endpoint, &b->endpoint);
}

static bool is_same_listener(const struct listener *a, const struct listener *b)
{
	return is_same_socket(a, b) && a->service == b->service && a->preamble == b->preamble &&
	       a->is_secure == b->is_secure;
}

/* LISTENERS_MAX if there is none. */
static unsigned find(const struct listener *slots, uint64_t among, const struct listener *model,
		     bool (*matches)(const struct listener *, const struct listener *))
{
	listeners_for_each (slot, among)
		if (matches(&slots[slot], model))
			return slot;
	return LISTENERS_MAX;
}

static int explain_full(const struct listener *model, struct error *error)
{
	return error_set(error, -ENOSPC,
			 "%.120s: there is room for %d listeners, counting the old, the new, and "
			 "removed ones that still have connections; change fewer at once, or let "
			 "those connections end",
			 model->url, LISTENERS_MAX);
}

int listener_plan_make(struct listener_plan *plan, struct listener_set open, uint64_t in_use,
		       struct listener_set wanted, struct error *error)
{
	uint64_t taken = open.bits | in_use, served = 0;

	*plan = (struct listener_plan){ 0 };
	listeners_for_each (i, wanted.bits) {
		const struct listener *model = &wanted.slots[i];
		unsigned slot = find(open.slots, taken, model, is_same_listener);

		if (slot == LISTENERS_MAX) {
			uint64_t vacant = ~(taken | plan->fresh);

			if (!vacant)
				return explain_full(model, error);
			slot = (unsigned)__builtin_ctzll(vacant);
			plan->fresh |= listener_bit(slot);
		}
		plan->models[slot] = model;
		served |= listener_bit(slot);
	}
	plan->kept = served & open.bits;
	plan->added = served & ~open.bits;
	plan->removed = open.bits & ~served;
	listeners_for_each (slot, plan->added)
		plan->donors[slot] = (uint8_t)find(open.slots, plan->removed, plan->models[slot],
						   is_same_socket);
	return 0;
}
