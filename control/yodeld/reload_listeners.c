/* Adding, removing and changing listeners. An address that stays keeps its sockets. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "control/config/listener_plan.h"
#include "control/config/listeners.h"
#include "control/yodeld/announce.h"
#include "control/yodeld/reload_parts.h"
#include "proto/datagram/wire.h"
#include "worker/listening.h"

struct change {
	struct daemon *daemon;
	struct listeners *listeners;
	const struct config *config;
	struct listener_plan plan;
	const char *urls[LISTENERS_MAX]; /* owned: for the slots that are changed in place */
	uint64_t files_changed; /* the slots whose socket files may have new permissions */
	bool is_proposed; /* to the bypass */
};

static uint64_t served(const struct listener_plan *plan)
{
	return plan->kept | plan->added;
}

static bool has_donor(const struct listener_plan *plan, unsigned slot)
{
	return plan->added & listener_bit(slot) && plan->donors[slot] != NO_DONOR;
}

static int make_plan(struct change *change, struct error *error)
{
	const struct daemon *daemon = change->daemon;
	const struct config *config = change->config;

	return listener_plan_make(&change->plan, hub_open_listeners(daemon->hub),
				  workers_listeners_in_use(daemon->workers, daemon->hub),
				  listeners_first(config->listeners, config->listener_count),
				  error);
}

/* A file that a failed deployment has emptied would swap every listener for the defaults. */
static int check_not_emptied(struct change *change, struct error *error)
{
	const char *path = change->daemon->reloads.source->path;
	struct stat file;

	if (!change->plan.removed || !path || stat(path, &file) || file.st_size)
		return 0;
	return error_set(
		error, -EINVAL,
		"%s is empty, which would close listeners; if the defaults are meant, put a "
		"comment in it",
		path);
}

/* The file was checked against its own datagram.size, which is not live. */
static int check_datagram_size(struct change *change, struct error *error)
{
	uint64_t in_force = change->daemon->config->settings.datagram_bytes;

	listeners_for_each (slot, change->plan.added) {
		const struct listener *model = change->plan.models[slot];

		if (model->service->id == SERVICE_CHAT &&
		    in_force - model->layer_bytes < WIRE_DATAGRAM_MIN)
			return error_set(
				error, -EINVAL,
				"%.120s: the datagram.size that is in force is too small for "
				"DTLS; restart to raise it",
				model->url);
	}
	return 0;
}

static int fill_slots(struct change *change, struct error *error)
{
	const struct listener_plan *plan = &change->plan;

	listeners_for_each (slot, plan->fresh)
		if (listeners_fill(change->listeners, slot, plan->models[slot], error))
			return -ENOMEM;
	listeners_for_each (slot, served(plan) & ~plan->fresh) {
		change->urls[slot] = strdup(plan->models[slot]->url);
		if (!change->urls[slot])
			return error_set(error, -ENOMEM, "out of memory");
	}
	return 0;
}

/* Gives a listener that is being removed and is in the way, or NULL. */
static const struct listener *offer_ports(const struct change *change, const struct listener *model)
{
	const struct listener *in_the_way = NULL;

	listeners_for_each (slot, change->plan.removed)
		if (listeners_overlap(&change->listeners->slots[slot], model)) {
			in_the_way = &change->listeners->slots[slot];
			listen_offer_port(&change->listeners->sockets[slot]);
		}
	return in_the_way;
}

static int open_new(const struct change *change, const struct listener *model,
		    struct listen_sockets *sockets, struct error *error)
{
	const struct listener *in_the_way = offer_ports(change, model);
	unsigned workers = change->daemon->hub->shard_count;
	int status = in_the_way ? listen_open_beside(sockets, model, workers, error)
				: listen_open(sockets, model, workers, error);

	if (status == -EADDRINUSE && in_the_way)
		return error_set(error, status,
				 "%.120s: it cannot open while %.120s has the port; remove that in "
				 "one reload, and add this in the next",
				 model->url, in_the_way->url);
	if (status == -EACCES && model->kind != LISTENER_UNIX &&
	    *change->daemon->config->account.name)
		return error_set(error, status,
				 "%.120s: as server.user, yodeld may no longer open a privileged "
				 "port; use one above 1023, or restart",
				 model->url);
	return status;
}

static int open_sockets(struct change *change, struct error *error)
{
	const struct listener_plan *plan = &change->plan;

	listeners_for_each (slot, plan->added) {
		struct listen_sockets sockets;
		int status = 0;

		if (has_donor(plan, slot))
			sockets = change->listeners->sockets[plan->donors[slot]];
		else
			status = open_new(change, plan->models[slot], &sockets, error);
		if (status)
			return status;
		listeners_give_sockets(change->listeners, slot, &sockets);
	}
	return 0;
}

static int equip_workers(struct change *change, struct error *error)
{
	return workers_equip(change->daemon->workers, change->plan.added, change->listeners->fds,
			     error);
}

struct dtls_start {
	const struct change *change;
	struct error *error;
	int status;
};

static void open_dtls(void *context)
{
	struct dtls_start *start = context;
	struct daemon *daemon = start->change->daemon;

	start->status = dtls_open(daemon->hub, start->change->config->credentials,
				  (uint32_t)daemon->config->settings.connections, &daemon->dtls,
				  start->error);
}

/* The layer then stays, and is idle while no listener leads to it. */
static int start_dtls(struct change *change, struct error *error)
{
	struct listener_set added = { change->listeners->slots, change->plan.added };
	struct dtls_start start = { .change = change, .error = error };
	const struct daemon *daemon = change->daemon;

	if (!daemon->dtls && listeners_need_dtls(added))
		workers_call_alone(daemon->workers, daemon->hub, open_dtls, &start);
	return start.status;
}

static int propose_to_bypass(struct change *change, struct error *error)
{
	struct listener_set listeners = { change->listeners->slots, served(&change->plan) };
	int status;

	if (!change->plan.added && !change->plan.removed)
		return 0;
	status = bypass_propose(change->daemon->bypass, listeners, error);
	change->is_proposed = status == 0;
	return status;
}

/* The listener that had a slot's sockets before. */
static const struct listener *earlier_of(const struct change *change, unsigned slot)
{
	return &change->listeners
			->slots[has_donor(&change->plan, slot) ? change->plan.donors[slot] : slot];
}

/* A socket file cannot be made beside the one that it replaces, so it is changed now, and changed
 * back if the reload fails. */
static int change_files(struct change *change, struct error *error)
{
	const struct listener_plan *plan = &change->plan;
	int status = 0;

	listeners_for_each (slot, served(plan)) {
		if (status || !(plan->kept & listener_bit(slot) || has_donor(plan, slot)))
			continue;
		change->files_changed |= listener_bit(slot);
		status = listeners_change_file(change->listeners, slot, earlier_of(change, slot),
					       plan->models[slot], error);
	}
	return status;
}

static void release(struct change *change)
{
	for (unsigned slot = 0; slot < LISTENERS_MAX; slot++)
		free((char *)change->urls[slot]);
	free(change);
}

static void abort_listeners(void *prepared)
{
	struct change *change = prepared;
	const struct listener_plan *plan = &change->plan;
	struct error ignored;

	listeners_for_each (slot, change->files_changed)
		listeners_change_file(change->listeners, slot, plan->models[slot],
				      earlier_of(change, slot), &ignored);
	if (change->is_proposed)
		bypass_conclude(change->daemon->bypass, false);
	listeners_for_each (slot, plan->added) {
		if (has_donor(plan, slot))
			change->listeners->sockets[slot] = (struct listen_sockets){ 0 };
		listen_close(&change->listeners->sockets[slot]);
	}
	release(change);
}

static int (*const steps[])(struct change *change, struct error *error) = {
	make_plan,     check_not_emptied, check_datagram_size, fill_slots,   open_sockets,
	equip_workers, start_dtls,	  propose_to_bypass,   change_files,
};

static int prepare_listeners(const struct reload *reload, void **prepared, struct error *error)
{
	struct change *change = calloc(1, sizeof(*change));
	int status = 0;

	if (!change)
		return error_set(error, -ENOMEM, "out of memory");
	change->daemon = reload->daemon;
	change->listeners = &reload->daemon->listeners;
	change->config = reload->after;
	for (size_t i = 0; status == 0 && i < ARRAY_SIZE(steps); i++)
		status = steps[i](change, error);
	if (status)
		abort_listeners(change);
	else
		*prepared = change;
	return status;
}

/* Every shard learns of a new listener before any worker can hand it a datagram from one. */
static void update_slots(void *context)
{
	struct change *change = context;
	const struct listener_plan *plan = &change->plan;
	struct hub *hub = change->daemon->hub;

	listeners_for_each (slot, served(plan) & ~plan->fresh) {
		struct listener *listener = &change->listeners->slots[slot];
		const char *earlier_url = listener->url;

		listener->url = change->urls[slot];
		change->urls[slot] = earlier_url;
		listener->anonymous = plan->models[slot]->anonymous;
		listener->file_mode = plan->models[slot]->file_mode;
		listener->file_group = plan->models[slot]->file_group;
	}
	for (unsigned i = 0; i < hub->shard_count; i++)
		hub->shards[i]->open_listeners |= plan->added;
	hub->open_listeners = served(plan);
}

static void close_removed(const struct change *change)
{
	const struct listener_plan *plan = &change->plan;
	struct listeners *listeners = change->listeners;

	listeners_for_each (slot, plan->added)
		if (has_donor(plan, slot))
			listeners->sockets[plan->donors[slot]] = (struct listen_sockets){ 0 };
	listeners_for_each (slot, plan->removed) {
		listen_close(&listeners->sockets[slot]);
		log_info("%s is no longer on %s", listeners->slots[slot].service->name,
			 listeners->slots[slot].url);
	}
}

static void commit_listeners(struct reload *reload, void *prepared)
{
	struct change *change = prepared;
	struct daemon *daemon = reload->daemon;

	workers_call_alone(daemon->workers, daemon->hub, update_slots, change);
	filter_refresh(daemon->filter, daemon->workers);
	if (change->is_proposed)
		bypass_conclude(daemon->bypass, true);
	workers_change_listeners(daemon->workers, change->plan.removed, change->plan.added);
	close_removed(change);
	listeners_for_each (slot, change->plan.added)
		announce_listener(&change->listeners->slots[slot]);
	release(change);
}

const struct reload_part reload_listeners = { prepare_listeners, commit_listeners,
					      abort_listeners };
