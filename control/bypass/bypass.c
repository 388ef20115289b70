#include "control/bypass/bypass.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "bpf/steering.h"
#include "control/bypass/device.h"
#include "control/bypass/interface.h"
#include "control/bypass/lane.h"
#include "control/bypass/nic.h"
#include "control/bypass/options.h"
#include "control/config/secrets.h"
#include "control/doctor/obstacle.h"

struct bypass {
	/* Its steering and its device are ours from their first use until the NIC changes driver,
	 * or to the end, so that a switch neither resets a NIC nor hangs up on a memif peer. */
	struct lane_setup setup;
	struct steering *program; /* NULL if it is not loaded; the setup has it while attached */
	struct error no_program; /* why not */
	int load_result;
	unsigned attached_ifindex;
	struct lane lane;
	struct bypass_nic *nic;
	struct hub *hub;
	int timer_fd; /* ticks if there is a dpdk.device, since not every driver announces its link
		       */
};

/* Close any lane that it steers to first. */
static void detach_program(struct bypass *bypass)
{
	if (bypass->program)
		steering_detach(bypass->program);
	bypass->setup.steering = NULL;
	bypass->attached_ifindex = 0;
}

static int attach_program(struct bypass *bypass, struct error *error)
{
	const char *name = bypass->setup.options->interface;
	struct interface interface;
	int result = interface_inspect(name, &interface, error);

	if (result || interface.device.ifindex == bypass->attached_ifindex)
		return result;
	if (!bypass->program)
		return error_set(error, bypass->load_result, "%s", bypass->no_program.text);
	result = steering_attach(bypass->program, interface.device.ifindex, error);
	if (result)
		return result;
	/* Any lane is on an interface that has since gone, or lost this name. */
	if (bypass->lane.steering)
		lane_close(&bypass->lane);
	bypass->setup.steering = bypass->program;
	bypass->attached_ifindex = interface.device.ifindex;
	return 0;
}

/* Early, since attaching resets many NICs, and later there would be traffic to disturb. */
static void try_attaching(struct bypass *bypass)
{
	struct error reason;

	if (*bypass->setup.options->interface && attach_program(bypass, &reason))
		log_debug("no XDP program for now: %s", reason.text);
}

static int open_timer(struct bypass *bypass, struct error *error)
{
	const struct itimerspec each_second = { .it_interval.tv_sec = 1, .it_value.tv_sec = 1 };

	bypass->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (bypass->timer_fd < 0)
		return error_set(error, -errno, "cannot make a timer: %m");
	if (*bypass->setup.options->dpdk_device)
		timerfd_settime(bypass->timer_fd, 0, &each_second, NULL);
	return 0;
}

int bypass_open(struct bypass_nic *nic, const struct xdp_filter *filter, struct hub *hub,
		struct bypass **bypass, struct error *error)
{
	struct bypass *self = calloc(1, sizeof(*self));
	int result;

	if (!self)
		return error_set(error, -ENOMEM, "out of memory for the bypass");
	self->setup = (struct lane_setup){ .options = &nic->options, .hub = hub };
	self->nic = nic;
	self->hub = hub;
	result = open_timer(self, error);
	if (result) {
		free(self);
		return result;
	}
	if (*nic->options.interface)
		self->load_result = steering_load(nic->options.interface, filter, &self->program,
						  &self->no_program);
	*bypass = self;
	return 0;
}

void bypass_start(struct bypass *bypass, struct workers *workers)
{
	bypass->setup.workers = workers;
	try_attaching(bypass);
}

/* For when the daemon stops, so nothing is refused and nothing tried again. */
static void abandon_nic(struct bypass *bypass)
{
	struct error error;

	if (bypass_nic_prepare_return(bypass->nic, &error))
		log_warning("%s", error.text);
	if (bypass_nic_give_back(bypass->nic, &bypass->setup.device, &error, &error))
		log_error("%s; then run 'yodelctl nic release'", error.text);
}

void bypass_stop(struct bypass *bypass)
{
	lane_close(&bypass->lane);
	if (bypass->nic->is_away)
		abandon_nic(bypass);
	bypass_device_close(bypass->setup.device);
	bypass->setup.device = NULL;
	detach_program(bypass);
}

void bypass_close(struct bypass *bypass)
{
	bypass_stop(bypass);
	steering_free(bypass->program);
	close(bypass->timer_fd);
	free(bypass);
}

static bool takes_nic(const struct bypass *bypass, enum bypass_path path)
{
	return path == BYPASS_DPDK && bypass->nic->is_movable;
}

/* For a virtual device, or a NIC that the operator has bound to vfio-pci. */
static int open_device(struct lane_setup *setup, struct error *error)
{
	struct pci_address address;
	int result = 0;

	if (pci_address_parse(setup->options->dpdk_device, &address))
		result = doctor_check_pci(&address, setup->hub->shard_count, error);
	if (!result)
		result = bypass_device_prepare(setup->options, error);
	if (result)
		return result;
	return bypass_device_open(setup->options, setup->hub->shard_count, NULL, &setup->device,
				  error);
}

/* DPDK gets only one try at starting, so the checks come before it. */
static int prepare_dpdk(struct bypass *bypass, bool is_forced, struct bypass_outcome *outcome,
			struct error *error)
{
	struct lane_setup *setup = &bypass->setup;
	const struct nic_device *shared = &bypass->nic->shared;
	int result = 0;

	if (*shared->driver)
		error_format(&outcome->warning,
			     "%s must stay bound to %s, so DPDK runs over AF_XDP on %s",
			     shared->address.text, shared->driver, setup->options->interface);
	if (setup->device)
		return 0;
	if (!bypass->nic->is_movable && *setup->options->dpdk_device)
		return open_device(setup, error);
	if (bypass->nic->is_movable && !bypass->nic->is_away)
		result = bypass_nic_prepare_taking(bypass->nic, is_forced, setup->hub->shard_count,
						   &outcome->took_default_route, error);
	return result ? result : bypass_device_prepare(setup->options, error);
}

static int prepare_return(struct bypass *bypass, bool is_forced, struct bypass_outcome *outcome,
			  struct error *error)
{
	int result = bypass_nic_prepare_return(bypass->nic, error);

	if (!result)
		return 0;
	if (!is_forced)
		return error_set(error, result, "%s; --force switches all the same", error->text);
	error_format(&outcome->warning, "changes made in dpdk mode are lost: %s", error->text);
	return 0;
}

/* Does all that can be done, and can fail, while the earlier path still serves. */
static int prepare(struct bypass *bypass, enum bypass_path path, bool is_forced,
		   struct bypass_outcome *outcome, struct error *error)
{
	const struct bypass_options *options = bypass->setup.options;
	const struct hub *hub = bypass->setup.hub;
	int result = bypass_check(options, path, hub_open_listeners(hub), error);

	if (result)
		return result;
	if (bypass->nic->is_away && path != BYPASS_DPDK)
		return prepare_return(bypass, is_forced, outcome, error);
	if (path != BYPASS_SOCKETS && !bypass_uses_device(options, path))
		result = attach_program(bypass, error);
	if (!result && path == BYPASS_DPDK)
		result = prepare_dpdk(bypass, is_forced, outcome, error);
	return result;
}

static int return_nic(struct bypass *bypass, enum bypass_path path, struct bypass_outcome *outcome,
		      struct error *error)
{
	int result =
		bypass_nic_give_back(bypass->nic, &bypass->setup.device, &outcome->warning, error);

	if (result)
		return result;
	if (path != BYPASS_SOCKETS)
		return attach_program(bypass, error);
	try_attaching(bypass);
	return 0;
}

/* Puts the NIC where `path` needs it, from wherever a failure left it, and opens the lane. */
static int open_path(struct bypass *bypass, enum bypass_path path, bool is_forced,
		     struct bypass_outcome *outcome, struct error *error)
{
	int result = 0;

	if (takes_nic(bypass, path) && !bypass->setup.device) {
		detach_program(bypass);
		result = bypass_nic_take(bypass->nic, is_forced, bypass->hub->shard_count,
					 &bypass->setup.device, error);
	} else if (!takes_nic(bypass, path) && bypass->nic->is_away) {
		result = return_nic(bypass, path, outcome, error);
	}
	return result ? result : lane_open(&bypass->lane, path, &bypass->setup, error);
}

/* `error` has why the switch failed. A NIC that we had is taken again whatever it carries. */
static void go_back(struct bypass *bypass, enum bypass_path earlier, struct bypass_outcome *outcome,
		    struct error *error)
{
	struct error second, third;

	if (open_path(bypass, earlier, true, outcome, &second) == 0)
		return;
	if (open_path(bypass, BYPASS_SOCKETS, true, outcome, &third))
		error_format(error,
			     "%.250s. The kernel does not have the NIC until a switch succeeds: %s",
			     error->text, third.text);
	else
		error_format(error, "%.250s. The earlier mode did not reopen, so sockets serve: %s",
			     error->text, second.text);
}

/* The sockets answer between the two lanes. A queue takes one AF_XDP socket, so they cannot
 * overlap. */
static int change_lane(struct bypass *bypass, enum bypass_path path, bool is_forced,
		       struct bypass_outcome *outcome, struct error *error)
{
	enum bypass_path earlier = bypass->lane.path;
	bool was_zero_copy = lane_is_zero_copy(&bypass->lane);
	uint64_t start_ns = clock_now_ns();
	int result;

	lane_close(&bypass->lane);
	result = open_path(bypass, path, is_forced, outcome, error);
	if (result)
		go_back(bypass, earlier, outcome, error);
	if (was_zero_copy || lane_is_zero_copy(&bypass->lane) ||
	    (result && bypass_uses_device(bypass->setup.options, earlier)))
		outcome->paused_ns = clock_now_ns() - start_ns;
	return result;
}

/* Nothing gets through until the link is up under its new driver. */
static int change_driver(struct bypass *bypass, enum bypass_path path, bool is_forced,
			 struct bypass_outcome *outcome, struct error *error)
{
	uint64_t start_ns = clock_now_ns(), end_ns;
	int result;

	bypass->hub->paused_until_ns = NEVER;
	result = change_lane(bypass, path, is_forced, outcome, error);
	if (!bypass_nic_await_link(bypass->nic) && !*outcome->warning.text)
		error_format(&outcome->warning, "the link of %s has not come up again yet",
			     bypass->setup.options->interface);
	end_ns = clock_now_ns();
	bypass->hub->paused_until_ns = end_ns;
	outcome->paused_ns = end_ns - start_ns;
	return result;
}

int bypass_switch(struct bypass *bypass, enum bypass_path path, bool is_forced,
		  struct bypass_outcome *outcome, struct error *error)
{
	int result;

	*outcome = (struct bypass_outcome){ 0 };
	result = prepare(bypass, path, is_forced, outcome, error);
	if (result ||
	    (path == bypass->lane.path && takes_nic(bypass, path) == bypass->nic->is_away))
		return result;
	if (takes_nic(bypass, path) || bypass->nic->is_away)
		return change_driver(bypass, path, is_forced, outcome, error);
	return change_lane(bypass, path, is_forced, outcome, error);
}

bool bypass_leave_vanished(struct bypass *bypass)
{
	if (!bypass->attached_ifindex || !steering_has_lost_interface(bypass->program))
		return false;
	if (bypass->lane.steering)
		lane_close(&bypass->lane);
	detach_program(bypass);
	return true;
}

int bypass_return(struct bypass *bypass, enum bypass_path path, struct error *error)
{
	struct bypass_outcome outcome;
	int result = attach_program(bypass, error);

	if (result || path == bypass->lane.path)
		return result;
	return bypass_switch(bypass, path, false, &outcome, error);
}

int bypass_propose(struct bypass *bypass, struct listener_set listeners, struct error *error)
{
	return lane_propose(&bypass->lane, &bypass->setup, listeners, error);
}

void bypass_conclude(struct bypass *bypass, bool is_accepted)
{
	lane_conclude(&bypass->lane, is_accepted);
}

int bypass_fd(const struct bypass *bypass)
{
	return bypass->timer_fd;
}

void bypass_attend(struct bypass *bypass)
{
	uint64_t ticks;

	if (read(bypass->timer_fd, &ticks, sizeof(ticks)) > 0 && bypass->setup.device)
		bypass_device_follow_link(bypass->setup.device,
					  secrets_hidden(bypass->setup.options->dpdk_device).text);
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
		.has_taken_nic = bypass->nic->is_away,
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
