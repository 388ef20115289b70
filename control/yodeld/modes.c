#include "control/yodeld/modes.h"

#include <errno.h>
#include <stdio.h>

#include "base/log.h"
#include "control/bypass/options.h"
#include "control/config/secrets.h"
#include "control/yodeld/user.h"
#include "uring/engines.h"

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

int modes_start_engine(struct daemon *daemon, struct error *error)
{
	if (daemon->config->mode != MODE_EPOLL) {
		int status = start_engine(daemon, MODE_URING, error);

		if (status == 0 || fall_back(daemon, MODE_URING, MODE_EPOLL, status, error))
			return status;
		daemon->engine_fallback_len = strlen(daemon->fallback.text);
	}
	return start_engine(daemon, MODE_EPOLL, error);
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

int modes_enter_first(struct daemon *daemon, struct error *error)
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

/* The sockets serve in place of `mode`, until modes_follow_interface() can return to it. */
static void begin_outage(struct daemon *daemon, enum mode mode, const char *cause)
{
	size_t len = daemon->engine_fallback_len;

	counter_add(daemon_counters(daemon), COUNTER_bypass_outages, 1);
	daemon->interrupted = mode;
	if (mode == daemon_mode(daemon))
		return;
	log_warning("FALLING BACK to %s until %s mode can return, because %s",
		    mode_names[daemon->engine], mode_names[mode], cause);
	snprintf(daemon->fallback.text + len, sizeof(daemon->fallback.text) - len,
		 "%s%s mode is interrupted: %s", len ? ". " : "", mode_names[mode], cause);
}

static void settle_in_mode(struct daemon *daemon)
{
	filter_refresh(daemon->filter, daemon->workers);
	daemon->fallback.text[daemon->engine_fallback_len] = '\0';
	monitor_refresh(daemon);
}

void modes_follow_interface(struct daemon *daemon)
{
	const char *name = daemon->config->bypass.interface;
	enum mode mode = daemon->interrupted ? daemon->interrupted : daemon_mode(daemon);
	struct error error;

	if (bypass_leave_vanished(daemon->bypass)) {
		error_format(&error, "%s has vanished", name);
		log_warning("%s, and the XDP program with it", error.text);
		begin_outage(daemon, mode, error.text);
	}
	if (!daemon->interrupted)
		return;
	if (bypass_return(daemon->bypass, mode_path(mode), &error)) {
		log_debug("%s", error.text);
		return;
	}
	daemon->interrupted = MODE_AUTO;
	settle_in_mode(daemon);
	log_info("%s is served again, in %s mode", name, mode_names[mode]);
}

/* A device is not retried unasked: each try may take a NIC from the kernel. */
static void note_failed_switch(struct daemon *daemon, enum mode before)
{
	counter_add(daemon_counters(daemon), COUNTER_switches_failed, 1);
	if (daemon_mode(daemon) == daemon->engine && before != daemon->engine &&
	    !bypass_uses_device(&daemon->config->bypass, mode_path(before)))
		begin_outage(daemon, before, "it did not reopen after a failed switch");
	monitor_refresh(daemon);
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
		note_failed_switch(daemon, before);
		error_format(error, "cannot switch to %s, so %s serves: %s", mode_names[mode],
			     mode_names[after], secrets_hidden(error->text).text);
		log_warning("%s", error->text);
		if (*outcome->warning.text)
			error_format(error, "%s. Also, %s", error->text, outcome->warning.text);
		return status;
	}
	/* A mode that needs no interface leaves the XDP program still to be attached again. */
	if (daemon->interrupted)
		daemon->interrupted = after;
	settle_in_mode(daemon);
	counter_add(daemon_counters(daemon), COUNTER_switches, after != before);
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
