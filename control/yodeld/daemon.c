#include "control/yodeld/daemon.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/clock.h"
#include "control/log/logger.h"
#include "control/yodeld/logging.h"
#include "control/yodeld/modes.h"
#include "control/yodeld/succession.h"
#include "control/yodeld/user.h"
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
	modes_start_engine,
	start_bypass,
	modes_enter_first,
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

void daemon_unfunnel(const struct daemon *daemon)
{
	listeners_for_each (slot, daemon->hub->open_listeners)
		inherit_unfunnel(daemon->listeners.sockets[slot].fds[0]);
}
