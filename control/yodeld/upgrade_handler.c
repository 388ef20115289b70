#include "control/yodeld/upgrade_handler.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "control/config/value.h"
#include "control/upgrade/waiter.h"
#include "control/yodeld/live_state.h"
#include "control/yodeld/successor.h"
#include "core/snapshot.h"

#define PATIENCE_NS (30 * NS_PER_S)

/* Errors go on from the program's path, as those of successor.h do. */
struct upgrade {
	struct daemon *daemon;
	struct successor successor;
	struct note hello, ready;
	const char *version; /* the successor's */
	enum mode mode; /* this daemon's */
	uint64_t paused_at_ns; /* 0 while it serves */
};

static int check_possible(const struct daemon *daemon, struct error *error)
{
	const char *path = daemon->reloads.source->path;
	struct stat file;

	if (daemon->trial.deadline_ns)
		return error_set(error, -EBUSY,
				 "a forced switch is on trial; run 'yodelctl mode confirm' first");
	if (path && stat(path, &file) == 0 && !S_ISREG(file.st_mode))
		return error_set(error, -EINVAL,
				 "%s is not a regular file, so it cannot be read again; restart "
				 "with -c and one that is",
				 path);
	return 0;
}

static int open_waiters_channel(struct lineage *lineage, struct error *error)
{
	int ends[2], status = lineage->waiter < 0 ? channel_open(ends, error) : 0;

	if (lineage->waiter < 0 && status == 0) {
		lineage->waiter = ends[0];
		lineage->waiters_end = ends[1];
	}
	return status;
}

/* A successor that has gone is noticed by the wait that follows, which can tell why. */
static int send_descriptor(struct upgrade *upgrade, const char *word, int fd, struct error *error)
{
	int status = channel_send(upgrade->successor.channel, fd, "%s", word);

	if (status == 0 || status == -EPIPE || status == -ECONNRESET)
		return 0;
	return error_set(error, status, "did not take the %s: %s", word, strerror(-status));
}

static int send_sockets(struct upgrade *upgrade, struct error *error)
{
	const struct daemon *daemon = upgrade->daemon;
	int status =
		send_descriptor(upgrade, "socket", rpc_server_listener(daemon->control)->fd, error);

	listeners_for_each (slot, daemon->hub->open_listeners) {
		const struct listen_sockets *sockets = &daemon->listeners.sockets[slot];
		unsigned count = sockets->shared.path ? 1 : sockets->count;

		for (unsigned i = 0; status == 0 && i < count; i++)
			status = send_descriptor(upgrade, "socket", sockets->fds[i], error);
	}
	return status;
}

static int save_rooms(const struct daemon *daemon, FILE *to, struct error *error)
{
	return snapshot_save(daemon->hub, clock_now_ns(), to, error);
}

static int send_file(struct upgrade *upgrade, const char *word,
		     int (*save)(const struct daemon *daemon, FILE *to, struct error *error),
		     struct error *error)
{
	int fd = memfd_create(word, MFD_CLOEXEC), status;
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file) {
		status = error_set(error, -errno, "cannot be given the %s: %m", word);
		close(fd);
		return status;
	}
	status = save(upgrade->daemon, file, error);
	if (status == 0 && fflush(file))
		status = error_set(error, -errno, "%m");
	if (status)
		error_format(error, "cannot be given the %s: %s", word, error->text);
	else
		status = send_descriptor(upgrade, word, fd, error);
	fclose(file);
	return status;
}

static int greet(struct upgrade *upgrade, struct error *error)
{
	int status = successor_await(&upgrade->successor, "hello", &upgrade->hello, error);
	char *rest;

	if (status)
		return status;
	if (strtol(upgrade->hello.text, &rest, 10) < HANDOVER_FORMAT)
		return error_set(error, -EPROTO,
				 "is too old to read this release's hand-over; restart instead");
	upgrade->version = rest + strspn(rest, " ");
	return 0;
}

/* This daemon serves meanwhile, so most failures disturb nobody. */
static int prepare(struct upgrade *upgrade, struct error *error)
{
	struct note prepared;

	return greet(upgrade, error) ?: send_sockets(upgrade, error) ?:
		       send_descriptor(upgrade, "waiter", upgrade->daemon->lineage.waiter, error) ?:
		       send_descriptor(upgrade, "prepare", -1, error) ?:
		       send_file(upgrade, "state", live_state_save, error) ?:
		       successor_await(&upgrade->successor, "prepared", &prepared, error);
}

static int make_way(struct upgrade *upgrade, struct error *error)
{
	upgrade->paused_at_ns = clock_now_ns();
	daemon_suspend(upgrade->daemon);
	return send_file(upgrade, "rooms", save_rooms, error)
		       ?: successor_await(&upgrade->successor, "ready", &upgrade->ready, error);
}

static void retire(struct daemon *daemon)
{
	daemon->lineage.is_over = true;
	rpc_server_retire(daemon->control);
}

static int fail(const struct daemon *daemon, const char *outcome, struct error *error)
{
	error_format(error, "cannot upgrade, %s: %s %s", outcome, daemon->lineage.launcher.path,
		     error->text);
	log_error("%s", error->text);
	return RPC_FAILED;
}

static int go_back(struct upgrade *upgrade, struct error *error)
{
	struct daemon *daemon = upgrade->daemon;
	struct error outcome;

	successor_end(&upgrade->successor);
	daemon_unfunnel(daemon);
	if (!upgrade->paused_at_ns)
		return fail(daemon, "so nothing has changed", error);
	if (daemon_resume(daemon, upgrade->mode, &outcome)) {
		error_format(&outcome, "nor serve again (%.200s)", outcome.text);
		retire(daemon);
	} else {
		error_format(&outcome, "so this yodeld serves again, in %s mode",
			     mode_names[daemon_mode(daemon)]);
	}
	return fail(daemon, outcome.text, error);
}

/* There is no way back from here. Sockets that the successor has no use for must be closed before
 * it lets the ports' traffic spread out again. */
static int commit(struct upgrade *upgrade, struct error *error)
{
	struct daemon *daemon = upgrade->daemon;
	struct successor *successor = &upgrade->successor;
	struct note serving;
	int status;

	retire(daemon);
	daemon->lineage.successor = successor->pid;
	listeners_for_each (slot, daemon->hub->open_listeners)
		listen_close(&daemon->listeners.sockets[slot]);
	waiter_name_successor(daemon->lineage.waiter, successor->pid);
	if (daemon->lineage.waiters_end >= 0)
		prctl(PR_SET_CHILD_SUBREAPER, 1);
	successor_release(successor);
	channel_send(successor->channel, -1, "go");
	status = successor_await(successor, "serving", &serving, error);
	close(successor->channel);
	return status ? fail(daemon, "and it is too late to go back", error) : 0;
}

static json_t *describe(const struct upgrade *upgrade)
{
	return json_pack("{s{si ss} s{si so} so sI}", "old", "pid", getpid(), "version",
			 YODEL_VERSION, "new", "pid", upgrade->successor.pid, "version",
			 rpc_text(upgrade->version), "mode", rpc_text(upgrade->ready.text),
			 "paused_ns", (json_int_t)(clock_now_ns() - upgrade->paused_at_ns));
}

static int run(struct upgrade *upgrade, struct error *error)
{
	struct daemon *daemon = upgrade->daemon;

	log_info("upgrading to %s", daemon->lineage.launcher.path);
	if (successor_check(&upgrade->successor, error) ||
	    successor_start(&upgrade->successor, error))
		return fail(daemon, "so nothing has changed", error);
	if (prepare(upgrade, error) || make_way(upgrade, error))
		return go_back(upgrade, error);
	return commit(upgrade, error);
}

int handle_upgrade(void *context, struct rpc_call *call)
{
	static const struct value_form form = { VALUE_TIME, .min = 100 * NS_PER_MS,
						.max = 3600 * NS_PER_S };
	const char *timeout = json_string_value(json_object_get(call->params, "timeout"));
	struct daemon *daemon = context;
	struct upgrade upgrade = {
		.daemon = daemon,
		.successor = { .launcher = &daemon->lineage.launcher, .patience_ns = PATIENCE_NS },
		.mode = daemon_mode(daemon),
	};
	struct error *error = &call->error;

	if (timeout && value_parse(&form, timeout, &upgrade.successor.patience_ns, error))
		return error_set(error, RPC_INVALID_PARAMS, "--timeout: %s", error->text);
	if (check_possible(daemon, error) || open_waiters_channel(&daemon->lineage, error))
		return error_set(error, RPC_FAILED, "cannot upgrade: %s", error->text);
	if (run(&upgrade, error))
		return RPC_FAILED;
	log_info("handed over to pid %d", upgrade.successor.pid);
	call->result = describe(&upgrade);
	return 0;
}
