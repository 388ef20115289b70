/* The running daemon: its sockets, hub, workers and bypass, and the mode that they serve in.
 *
 * Threading: only the control thread touches it.
 */
#pragma once

#include "cluster/cluster.h"
#include "control/bypass/nic.h"
#include "control/config/config.h"
#include "control/filter.h"
#include "control/rpc/server.h"
#include "control/sweeper.h"
#include "control/yodeld/lineage.h"
#include "control/yodeld/listeners.h"
#include "control/yodeld/manager.h"
#include "control/yodeld/monitor.h"
#include "control/yodeld/reload.h"
#include "control/yodeld/trial.h"
#include "core/shard.h"
#include "tls/dtls.h"

#define FIREWALL_WARNING \
	"datagrams that take the bypass skip netfilter, so the host's firewall does not see them"

/* Why modes that were tried at the start do not serve. */
struct fallback_reason {
	char text[3 * sizeof(struct error)];
};

/* As configured, unless a predecessor's live state says otherwise. */
struct first_mode {
	enum mode mode;
	bool is_forced;
	enum mode proven; /* what the predecessor served in, which may not give way; or MODE_AUTO */
};

struct daemon {
	const struct config *config; /* as it started */
	struct reloads reloads;
	struct lineage lineage;
	struct first_mode first_mode;
	uint64_t started_ns;
	struct listeners listeners; /* walk them with listeners_for_each (i, hub->open_listeners) */
	struct rpc_server *control;
	struct sweeper sweeper;
	struct hub *hub;
	struct cluster *cluster; /* NULL without cluster.nats */
	struct bells bells; /* which its threads ring */
	struct dtls *dtls; /* NULL until there is a dtls:// listener */
	struct filter *filter;
	struct bans *bans; /* NULL until the first */
	struct workers *workers;
	struct bypass_nic nic;
	struct bypass *bypass;
	struct trial trial;
	struct monitor monitor;
	struct watchdog watchdog;
	uint64_t drain_ends_ns; /* 0 in full service; once past, it stays until a cancel */
	enum mode engine; /* MODE_URING or MODE_EPOLL */
	struct fallback_reason fallback; /* empty if nothing gave way */
	size_t engine_fallback_len; /* the start of it, which no switch can mend */
	/* The mode to return to once bypass.interface allows, or MODE_AUTO. */
	enum mode interrupted;
};

/* `daemon` is zeroed but for `reloads` and `lineage`, and the config must outlive it. A failure
 * leaves nothing running. */
int daemon_start(struct daemon *daemon, const struct config *config, struct error *error);
void daemon_stop(struct daemon *daemon);

/* The config whose live keys are in force. */
static inline const struct config *daemon_live_config(const struct daemon *daemon)
{
	return daemon->reloads.config ? daemon->reloads.config : daemon->config;
}

/* Where CONTROL_COUNTERS are counted. */
static inline struct counters *daemon_counters(const struct daemon *daemon)
{
	return &daemon->hub->shards[0]->counters;
}

/* For an upgrade: leaves the bypass and ends the workers, but keeps the listeners and the rooms. */
void daemon_suspend(struct daemon *daemon);
/* Undoes that. If only `mode` fails, the sockets serve and it succeeds. */
int daemon_resume(struct daemon *daemon, enum mode mode, struct error *error);
/* Lets each port's traffic spread over the workers again: see uring/inherit.h. */
void daemon_unfunnel(const struct daemon *daemon);

/* The mode that really serves. */
enum mode daemon_mode(const struct daemon *daemon);

/* Returns once `mode` serves; both engines' names mean the sockets. It logs the outcome. */
int daemon_switch(struct daemon *daemon, enum mode mode, bool is_forced,
		  struct bypass_outcome *outcome, struct error *error);
/* Keeps a NIC that was taken by force. Fails if none is taken, as when it has gone back. */
int daemon_confirm(struct daemon *daemon, struct error *error);
/* Undoes the switch whose trial has run out. */
void daemon_revert(struct daemon *daemon);
