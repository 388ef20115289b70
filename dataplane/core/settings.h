/* The limits and policies that the core runs under. The configuration fills them in and checks
 * their ranges; docs/configuration.md describes each. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/prefix.h"

/* Sets of workers are kept as the bits of one word. */
#define WORKERS_MAX 64

/* Enough for a few scrapers, probes and dashboards, besides limits.connections. */
#define ADMIN_SESSIONS_MAX 64

#define ROOM_NAME_MAX 256
#define MEMBER_NAME_MAX 64

enum delivery {
	DELIVERY_AS_ROOM, /* in a join: whatever the room's policy says */
	DELIVERY_ALL,
	DELIVERY_LATEST,
};

struct room_policy {
	uint64_t history_messages; /* 0 keeps none */
	uint64_t history_age_ns;
	enum delivery delivery;
};

/* A [room GLOB] section, with what it leaves out filled in from the defaults. */
struct room_rule {
	const char *glob;
	struct room_policy policy;
};

#define ORIGINS_MAX 64

struct origin_list {
	unsigned count;
	struct bytes items[ORIGINS_MAX]; /* each as a browser sends it, or a * for any */
};

struct settings {
	uint64_t message_bytes; /* limits.message */
	uint64_t backlog_bytes; /* limits.backlog */
	uint64_t memory_bytes; /* limits.memory */
	uint64_t credit_bytes; /* limits.credit: one publisher's bytes in flight between workers */
	uint64_t connections; /* limits.connections: sessions of every kind, on all workers */
	uint64_t source_connections; /* limits.source_connections; 0 is no limit */
	uint64_t publish_rate; /* limits.publish_rate: messages a second; 0 is no limit */
	uint64_t publish_burst; /* limits.publish_burst; 0 is a second's worth */
	uint64_t rooms; /* limits.rooms */
	uint64_t patterns; /* limits.patterns: distinct patterns that have a member */
	uint64_t session_rooms; /* limits.session_rooms: rooms and patterns for one session */
	uint64_t memberships; /* limits.memberships: joins on one worker */
	uint64_t files; /* limits.files: open on one worker */
	uint64_t idle_ns; /* limits.idle: for a connection that is in no room; 0 is for ever */
	uint64_t request_ns; /* limits.request_time */
	uint64_t auth_ns; /* limits.auth_time; 0 is for ever */

	const char *http_root; /* http.root; empty or NULL for none */
	uint64_t heartbeat_ns; /* http.heartbeat */
	struct origin_list origins; /* http.origins */
	struct prefix_list trusted_proxies; /* http.trusted_proxies */
	const char *admin_hosts; /* admin.hosts; empty or NULL for none */

	uint64_t datagram_bytes; /* datagram.size: the largest that datagram chat sends */
	uint64_t datagram_timeout_ns; /* datagram.timeout: the silence that ends a session */

	uint64_t history_bytes; /* history.memory */
	uint64_t last_value_bytes; /* history.last_memory */
	struct room_policy room_defaults; /* history.messages, history.age, and DELIVERY_ALL */
	const struct room_rule *room_rules; /* the first that matches applies */
	size_t room_rule_count;
};
