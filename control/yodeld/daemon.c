#include "control/yodeld/daemon.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/clock.h"
#include "control/config/secrets.h"
#include "control/log/logger.h"
#include "control/yodeld/logging.h"
#include "control/yodeld/succession.h"
#include "control/yodeld/user.h"
#include "uring/engines.h"
#include "uring/inherit.h"

static int start_root_helper(struct daemon *daemon, UNUSED struct error *error)
{
	bypass_nic_start(&daemon->nic, &daemon->config->bypass);
	return 0;
}

static int start_launcher(struct daemon *daemon, struct error *error)
{
	return launcher_start(&daemon->lineage.launcher, daemon->lineage.arguments, error);
}

static int open_timers(struct daemon *daemon, struct error *error)
{
	int status = trial_open(&daemon->trial, error);

	return status ? status : watchdog_open(&daemon->watchdog, error);
}

static int open_listeners(struct daemon *daemon, struct error *error)
{
	return listeners_open(&daemon->listeners, daemon->config, error);
}

static int open_control(struct daemon *daemon, struct error *error)
{
	return rpc_server_open(daemon->config->control_path, daemon->config->control_group,
			       &daemon->control, error);
}

/* The shards are made here, and the workers inherit this thread's choice of memory. */
static int place_workers(struct daemon *daemon, UNUSED struct error *error)
{
	const struct config *config = daemon->config;
	const struct placement *placement = &config->placement;
	int stray = placement_find_stray(placement, &config->cpus, (unsigned)config->workers);

	if (stray < 0)
		placement_prefer(placement);
	else
		log_warning("CPU %d is not on the NIC's NUMA node, %d, so its worker reaches every "
			    "frame across nodes; set server.cpus from those that 'lscpu' lists for "
			    "that node, with no more workers than CPUs",
			    stray, placement->node);
	return 0;
}

/* While no worker runs. */
static void give_credentials(struct hub *hub, struct tls_credentials *credentials)
{
	for (unsigned i = 0; hub && i < hub->shard_count; i++)
		tls_credentials_adopt(hub->shards[i], credentials);
}

static int make_cluster(struct daemon *daemon, struct error *error)
{
	const struct config *config = daemon->config;

	if (!config->cluster.options.url_count)
		return 0;
	return cluster_new(&config->cluster.options, (unsigned)config->workers, &daemon->cluster,
			   error);
}

static void wake_workers(void *bells, uint64_t workers)
{
	bells_ring(bells, workers);
}

static int start_cluster(struct daemon *daemon, struct error *error)
{
	const struct cluster_host host = {
		.hub = daemon->hub,
		.message_bytes = daemon->config->settings.message_bytes,
		.wake_workers = wake_workers,
		.context = &daemon->bells,
		.confine = *daemon->config->account.name ? privilege_give_up : NULL,
	};

	if (!daemon->cluster)
		return 0;
	manager_expect_delay();
	return cluster_start(daemon->cluster, &host, error);
}

static int make_hub(struct daemon *daemon, struct error *error)
{
	const struct config *config = daemon->config;
	struct hub_setup setup = {
		.settings = &config->settings,
		.listeners = daemon->listeners.slots,
		.listener_count = config->listener_count,
		.shard_count = config->workers,
		.keyring = config->keyring,
		.uplink = cluster_uplink(daemon->cluster),
		.now_ns = clock_now_ns(),
	};

	/* getentropy() gives all or nothing, up to 256 bytes. */
	_Static_assert(sizeof(setup.secrets) <= 256, "the secrets take one call");
	if (getentropy(&setup.secrets, sizeof(setup.secrets)))
		return error_set(error, -errno, "cannot get random bytes: %m; allow getrandom(2)");
	daemon->hub = hub_new(&setup);
	explicit_bzero(&setup.secrets, sizeof(setup.secrets));
	if (!daemon->hub)
		return error_set(error, -ENOMEM,
				 "cannot reserve memory for the limits; lower limits.connections, "
				 "limits.memberships or server.workers, or raise 'ulimit -v'");
	give_credentials(daemon->hub, config->credentials);
	if (!listeners_need_dtls(hub_open_listeners(daemon->hub)))
		return 0;
	return dtls_open(daemon->hub, config->credentials, (uint32_t)config->settings.connections,
			 &daemon->dtls, error);
}

static int open_filter(struct daemon *daemon, struct error *error)
{
	const struct config *config = daemon->config;
	const struct filter_options options = {
		.rules = config->filter_rules,
		.rate = config->filter_rate,
		.wants_xdp = *config->bypass.interface,
	};

	return filter_open(&options, daemon->hub, &daemon->filter, error);
}

/* Gives 0 if the next mode may be tried, having said so, and otherwise the failure. */
static int fall_back(struct daemon *daemon, enum mode failed, enum mode next, int status,
		     struct error *error)
{
	char *reason = daemon->fallback.text;
	size_t len = strlen(reason);

	error_format(error, "%s mode cannot start: %s", mode_names[failed],
		     secrets_hidden(error->text).text);
	if (!daemon->config->fallback || failed == daemon->first_mode.proven)
		return status;
	log_warning("FALLING BACK to %s, because %s", mode_names[next], error->text);
	snprintf(reason + len, sizeof(daemon->fallback.text) - len, "%s%s", len ? ". " : "",
		 error->text);
	return 0;
}

static int start_engine(struct daemon *daemon, enum mode engine, struct error *error)
{
	const struct config *config = daemon->config;
	struct workers_setup setup = {
		.hub = daemon->hub,
		.engine = engine == MODE_EPOLL ? &epoll_engine : &uring_engine,
		.engine_options = &config->engine,
		.bells = &daemon->bells,
		.poll = config->poll,
		.spin_ns = config->spin_ns,
		.is_held = daemon->lineage.predecessor >= 0,
		.on_start = *config->account.name ? privilege_give_up : NULL,
	};

	for (unsigned worker = 0; worker < config->workers; worker++) {
		setup.listener_fds[worker] = daemon->listeners.fds[worker];
		setup.cpus[worker] = config->cpus.cpus[worker % config->cpus.count];
	}
	daemon->engine = engine;
	monitor_refresh(daemon);
	return workers_start(&setup, &daemon->workers, error);
}

static int start_workers(struct daemon *daemon, struct error *error)
{
	if (daemon->config->mode != MODE_EPOLL) {
		int status = start_engine(daemon, MODE_URING, error);

		if (status == 0 || fall_back(daemon, MODE_URING, MODE_EPOLL, status, error))
			return status;
		daemon->engine_fallback_len = strlen(daemon->fallback.text);
	}
	return start_engine(daemon, MODE_EPOLL, error);
}

static int open_bypass(struct daemon *daemon, struct error *error)
{
	return bypass_open(&daemon->nic, filter_maps(daemon->filter), daemon->hub, &daemon->bypass,
			   error);
}

static int start_bypass(struct daemon *daemon, UNUSED struct error *error)
{
	/* This thread makes the frames, which belong near the NIC wherever the workers are. */
	placement_prefer(&daemon->config->placement);
	bypass_start(daemon->bypass, daemon->workers);
	return 0;
}

static int check_mode(const struct config *config, enum mode mode, struct error *error)
{
	return bypass_check(&config->bypass, mode_path(mode),
			    listeners_first(config->listeners, config->listener_count), error);
}

static enum mode mode_after(const struct daemon *daemon, enum mode failed)
{
	struct error unused;

	if (failed == MODE_DPDK && check_mode(daemon->config, MODE_XDP, &unused) == 0)
		return MODE_XDP;
	return daemon->engine;
}

static void log_outcome(const struct bypass_outcome *outcome)
{
	if (*outcome->warning.text)
		log_warning("%s", outcome->warning.text);
}

static int enter_first_mode(struct daemon *daemon, struct error *error)
{
	enum mode mode = daemon->first_mode.mode;

	while (mode_path(mode) != BYPASS_SOCKETS) {
		enum mode next = mode_after(daemon, mode);
		struct bypass_outcome outcome;
		int status = bypass_switch(daemon->bypass, mode_path(mode),
					   daemon->first_mode.is_forced, &outcome, error);

		log_outcome(&outcome);
		if (status == 0 || fall_back(daemon, mode, next, status, error))
			return status;
		mode = next;
	}
	return 0;
}

/* The root helper must inherit no socket, and a NIC that it recovers may have a listener's address.
 * The launcher forks after it, so that the helper cannot keep its channel open.
 * The listeners come next: for a second daemon, the port in use is the more telling error.
 * Nothing before user_become may start a thread or read from the network. */
static int (*const start_steps[])(struct daemon *daemon, struct error *error) = {
	user_check,
	start_root_helper,
	start_launcher,
	succession_take_sockets,
	open_listeners,
	open_control,
	succession_drop_spare_sockets,
	user_hand_over_files,
	open_timers,
	place_workers,
	make_cluster,
	make_hub,
	open_filter,
	open_bypass,
	monitor_open,
	user_become,
	logging_start,
	start_cluster,
	succession_take_state,
	start_workers,
	start_bypass,
	enter_first_mode,
	succession_await_turn,
};

int daemon_start(struct daemon *daemon, const struct config *config, struct error *error)
{
	int status = 0;

	daemon->config = config;
	daemon->first_mode = (struct first_mode){ config->mode, config->dpdk_force, MODE_AUTO };
	daemon->bells = (struct bells)BELLS_INITIALIZER;
	daemon->started_ns = clock_now_ns();
	daemon->trial.fd = daemon->watchdog.fd = daemon->monitor.fd = -1;
	for (size_t i = 0; status == 0 && i < ARRAY_SIZE(start_steps); i++)
		status = start_steps[i](daemon, error);
	if (status)
		daemon_stop(daemon);
	else /* the first mode may have given the host addresses */
		filter_refresh(daemon->filter, daemon->workers);
	return status;
}

void daemon_stop(struct daemon *daemon)
{
	if (daemon->bypass)
		bypass_close(daemon->bypass);
	bypass_nic_stop(&daemon->nic);
	trial_close(&daemon->trial);
	monitor_close(&daemon->monitor);
	watchdog_close(&daemon->watchdog);
	if (daemon->workers)
		workers_stop(daemon->workers);
	cluster_stop(daemon->cluster);
	filter_close(daemon->filter);
	dtls_close(daemon->dtls);
	give_credentials(daemon->hub, NULL);
	logger_count_in(NULL);
	if (daemon->hub)
		hub_free(daemon->hub);
	cluster_free(daemon->cluster);
	reloads_release(&daemon->reloads);
	free(daemon->bans);
	listeners_close(&daemon->listeners);
	/* After the listeners, so that once it is gone a new daemon can have every port. */
	if (daemon->control)
		rpc_server_close(daemon->control);
	sweeper_stop(&daemon->sweeper);
	launcher_stop(&daemon->lineage.launcher);
}

void daemon_suspend(struct daemon *daemon)
{
	manager_expect_delay();
	bypass_stop(daemon->bypass);
	workers_make_way(daemon->workers);
	daemon->workers = NULL;
}

/* A NIC that was ours is taken again whatever it carries. */
int daemon_resume(struct daemon *daemon, enum mode mode, struct error *error)
{
	struct bypass_outcome outcome;
	int status = start_engine(daemon, daemon->engine, error);

	if (status)
		return status;
	bypass_start(daemon->bypass, daemon->workers);
	manager_expect_delay();
	if (bypass_switch(daemon->bypass, mode_path(mode), true, &outcome, error))
		log_error("cannot return to %s mode: %s", mode_names[mode], error->text);
	log_outcome(&outcome);
	filter_refresh(daemon->filter, daemon->workers);
	monitor_refresh(daemon);
	return 0;
}

void daemon_unfunnel(const struct daemon *daemon)
{
	listeners_for_each (slot, daemon->hub->open_listeners)
		inherit_unfunnel(daemon->listeners.sockets[slot].fds[0]);
}

enum mode daemon_mode(const struct daemon *daemon)
{
	enum bypass_path path = bypass_current_path(daemon->bypass);

	if (path == BYPASS_SOCKETS)
		return daemon->engine;
	return path == BYPASS_XDP ? MODE_XDP : MODE_DPDK;
}

static int switch_path(struct daemon *daemon, enum mode mode, bool is_forced,
		       struct bypass_outcome *outcome, struct error *error)
{
	*outcome = (struct bypass_outcome){ 0 };
	if (mode == MODE_EPOLL && daemon->engine != MODE_EPOLL)
		return error_set(error, -EINVAL,
				 "the engine is fixed at start; use 'mode uring', or restart with "
				 "server.mode = epoll");
	manager_expect_delay();
	monitor_refresh(daemon);
	return bypass_switch(daemon->bypass, mode_path(mode), is_forced, outcome, error);
}

int daemon_switch(struct daemon *daemon, enum mode mode, bool is_forced,
		  struct bypass_outcome *outcome, struct error *error)
{
	enum mode before = daemon_mode(daemon);
	int status = switch_path(daemon, mode, is_forced, outcome, error);
	enum mode after = daemon_mode(daemon);

	log_outcome(outcome);
	if (after != MODE_DPDK)
		trial_end(&daemon->trial);
	if (status) {
		monitor_refresh(daemon);
		error_format(error, "cannot switch to %s, so %s serves: %s", mode_names[mode],
			     mode_names[after], secrets_hidden(error->text).text);
		log_warning("%s", error->text);
		if (*outcome->warning.text)
			error_format(error, "%s. Also, %s", error->text, outcome->warning.text);
		return status;
	}
	filter_refresh(daemon->filter, daemon->workers);
	daemon->fallback.text[daemon->engine_fallback_len] = '\0';
	monitor_refresh(daemon);
	if (after != before)
		log_info("switched from %s to %s mode", mode_names[before], mode_names[after]);
	if (outcome->took_default_route)
		trial_begin(&daemon->trial, before, daemon->config->dpdk_confirm_ns);
	return 0;
}

int daemon_confirm(struct daemon *daemon, struct error *error)
{
	if (daemon_mode(daemon) != MODE_DPDK)
		return error_set(
			error, -EALREADY,
			"there is no switch to confirm, and %s serves; a forced switch that "
			"is not confirmed in time is undone",
			mode_names[daemon_mode(daemon)]);
	if (daemon->trial.deadline_ns)
		log_info("dpdk mode is confirmed");
	trial_end(&daemon->trial);
	return 0;
}

/* By way of the sockets, so that a bypass that fails to open cannot send the NIC back to DPDK. If
 * even the kernel's driver fails, it is tried again after another trial. */
void daemon_revert(struct daemon *daemon)
{
	enum mode earlier = daemon->trial.earlier;
	struct bypass_outcome outcome;
	struct error error;

	log_warning("dpdk mode was not confirmed in time, so %s goes back to the kernel",
		    daemon->config->bypass.interface);
	trial_begin(&daemon->trial, earlier, daemon->config->dpdk_confirm_ns);
	if (daemon_switch(daemon, daemon->engine, true, &outcome, &error) == 0)
		daemon_switch(daemon, earlier, false, &outcome, &error);
}
