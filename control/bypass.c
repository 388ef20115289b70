#include "control/bypass.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "bpf/steering.h"
#include "control/bypass_device.h"
#include "control/bypass_interface.h"
#include "control/bypass_lane.h"
#include "control/bypass_options.h"

struct bypass {
	/* Its steering and its device's queue are ours, from their first use to the end, so that a
	 * switch neither resets a NIC nor hangs up on a memif peer. */
	struct lane_setup setup;
	const struct xdp_filter *filter; /* or NULL */
	unsigned attached_ifindex;
	struct lane lane;
};

static int attach_program(struct bypass *bypass, struct error *error)
{
	const char *name = bypass->setup.options->interface;
	struct steering *steering = NULL;
	struct interface interface;
	int result = interface_inspect(name, &interface, error);

	if (result || interface.device.ifindex == bypass->attached_ifindex)
		return result;
	result = steering_load(name, bypass->filter, &steering, error);
	if (!result)
		result = steering_attach(steering, interface.device.ifindex, error);
	if (result) {
		steering_free(steering);
		return result;
	}
	/* Any earlier program was on an interface that has since gone, or lost this name. */
	if (bypass->lane.steering)
		lane_close(&bypass->lane);
	steering_free(bypass->setup.steering);
	bypass->setup.steering = steering;
	bypass->attached_ifindex = interface.device.ifindex;
	return 0;
}

int bypass_open(const struct bypass_options *options, const struct xdp_filter *filter,
		struct hub *hub, struct workers *workers, struct bypass **bypass,
		struct error *error)
{
	struct bypass *self = calloc(1, sizeof(*self));
	struct error reason;

	if (!self)
		return error_set(error, -ENOMEM, "out of memory for the bypass");
	self->setup = (struct lane_setup){ .options = options, .hub = hub, .workers = workers };
	self->filter = filter;
	/* Now, since attaching resets many NICs, and later there would be traffic to disturb. */
	if (*options->interface && attach_program(self, &reason))
		log_debug("no XDP program for now: %s", reason.text);
	*bypass = self;
	return 0;
}

void bypass_close(struct bypass *bypass)
{
	lane_close(&bypass->lane);
	bypass_device_close(bypass->setup.device);
	steering_free(bypass->setup.steering);
	free(bypass);
}

static int prepare_dpdk(struct lane_setup *setup, struct error *error)
{
	const char *device = setup->options->dpdk_device;
	int result = bypass_device_prepare(setup->options, error);

	if (result || !*device || setup->device)
		return result;
	return bypass_device_open(setup->options, setup->hub->shard_count, NULL, &setup->device,
				  error);
}

/* Does all that can be done, and can fail, while the earlier path still serves. */
static int prepare(struct bypass *bypass, enum bypass_path path, struct error *error)
{
	const struct bypass_options *options = bypass->setup.options;
	const struct hub *hub = bypass->setup.hub;
	int result = bypass_check(options, path, hub->listeners, hub->listener_count, error);

	if (!result && path != BYPASS_SOCKETS && !bypass_uses_device(options, path))
		result = attach_program(bypass, error);
	if (!result && path == BYPASS_DPDK)
		result = prepare_dpdk(&bypass->setup, error);
	return result;
}

/* `error` has why the switch failed. */
static void go_back(struct bypass *bypass, enum bypass_path earlier, struct error *error)
{
	struct error second;

	if (lane_open(&bypass->lane, earlier, &bypass->setup, &second))
		error_format(error, "%.250s. The earlier mode did not reopen, so sockets serve: %s",
			     error->text, second.text);
}

/* The sockets answer between the two lanes. A queue takes one AF_XDP socket, so they cannot
 * overlap. */
static int change_lane(struct bypass *bypass, enum bypass_path path, uint64_t *paused_ns,
		       struct error *error)
{
	enum bypass_path earlier = bypass->lane.path;
	bool was_zero_copy = lane_is_zero_copy(&bypass->lane);
	uint64_t start_ns = clock_now_ns();
	int result;

	lane_close(&bypass->lane);
	result = lane_open(&bypass->lane, path, &bypass->setup, error);
	if (result)
		go_back(bypass, earlier, error);
	if (was_zero_copy || lane_is_zero_copy(&bypass->lane) ||
	    (result && bypass_uses_device(bypass->setup.options, earlier)))
		*paused_ns = clock_now_ns() - start_ns;
	return result;
}

int bypass_switch(struct bypass *bypass, enum bypass_path path, uint64_t *paused_ns,
		  struct error *error)
{
	int result = prepare(bypass, path, error);

	*paused_ns = 0;
	if (result || path == bypass->lane.path)
		return result;
	return change_lane(bypass, path, paused_ns, error);
}

enum bypass_path bypass_current_path(const struct bypass *bypass)
{
	return bypass->lane.path;
}

struct bypass_status bypass_status(const struct bypass *bypass)
{
	struct steering *steering = bypass->setup.steering;
	struct bypass_status status = {
		.device = bypass->lane.device,
		.queues = lane_receive_queues(&bypass->lane),
		.zero_copy = lane_is_zero_copy(&bypass->lane),
		.device_drops = lane_drops(&bypass->lane),
		.dpdk_device = bypass->setup.device,
	};

	if (steering) {
		struct steering_tally tally = steering_tally(steering);

		status.xdp_attachment = steering_is_native(steering) ? "native" : "generic";
		status.steered = tally.steered;
		status.missed = tally.missed;
		status.busy_polls = lane_busy_polls(&bypass->lane);
	}
	return status;
}
