#include "control/config/keys.h"

#include <errno.h>
#include <stdio.h>

#include "control/config/config.h"
#include "control/suggest.h"
#include "core/pace.h"
#include "filter/meter.h"

/* Far from overflowing when added to a time or to each other. */
#define TIME_MAX (NS_PER_S * 3600 * 24 * 365)
#define MEMORY_MAX (1024 * GIB)
#define DISK_MAX (1024 * MEMORY_MAX)
#define TABLE_MAX 1000000000

/* Where a value goes, and whether it is live. A reload hands the workers any live field of the
 * settings; every other live key needs a part in control/yodeld/reload.c. */
#define AT(field) offsetof(struct config, field), false
#define LIVE(field) offsetof(struct config, field), true
#define IN_CLUSTER(field) AT(cluster.options.field)
#define IN_POLICY(field) offsetof(struct room_policy, field), false

/* clang-format off */
#define NUMBER(kind, least, most) { .type = VALUE_##kind, .min = (least), .max = (most) }
#define CHOICE(words) { .type = VALUE_CHOICE, .choices = (words) }
#define TEXT(what) { .type = VALUE_TEXT, .description = (what) }
#define FORM(kind) { .type = VALUE_##kind }

#define URLS TEXT("URLs, with spaces between")
#define HISTORY_MESSAGES NUMBER(COUNT, 0, TABLE_MAX)
#define HISTORY_AGE NUMBER(TIME, NS_PER_MS, TIME_MAX)

static const char *const poll_names[] = {
	[POLL_ADAPTIVE] = "adaptive", [POLL_BUSY] = "busy", [POLL_SLEEP] = "sleep", NULL
};
static const char *const delivery_names[] = {
	[DELIVERY_AS_ROOM] = "", [DELIVERY_ALL] = "all", [DELIVERY_LATEST] = "latest", NULL
};
static const char *const anonymous_names[] = {
	[ANONYMOUS_NONE] = "none", [ANONYMOUS_LOCAL] = "local", [ANONYMOUS_ALL] = "all",
	[ANONYMOUS_AUTO] = "auto", NULL
};
static const char *const client_certs_names[] = {
	[TLS_CLIENT_CERTS_AUTO] = "auto", [TLS_CLIENT_CERTS_REQUIRED] = "required",
	[TLS_CLIENT_CERTS_OPTIONAL] = "optional", NULL
};
static const char *const tls_version_names[] = {
	[TLS_VERSION_1_2] = "1.2", [TLS_VERSION_1_3] = "1.3", NULL
};
static const char *const ktls_names[] = {
	[TLS_KERNEL_AUTO] = "auto", [TLS_KERNEL_ON] = "on", [TLS_KERNEL_OFF] = "off", NULL
};

const struct value_form anonymous_form = CHOICE(anonymous_names);

const struct key keys[] = {
	{ "server", "workers", "auto", AT(workers), NUMBER(COUNT_OR_AUTO, 1, WORKERS_MAX),
	  "Worker threads; auto is one for each of server.cpus, within the cgroup's quota" },
	{ "server", "cpus", "", AT(cpus), FORM(CPUS),
	  "The CPUs to pin workers to, in turn; empty is the affinity mask, within the NIC's "
	  "NUMA node" },
	{ "server", "mode", "auto", AT(mode), CHOICE(mode_names),
	  "The mode to start in; auto is xdp with bypass.interface, dpdk with only dpdk.device, "
	  "else uring" },
	{ "server", "fallback", "yes", AT(fallback), FORM(SWITCH),
	  "Whether a mode that cannot start gives way to the next of dpdk, xdp, uring and epoll" },
	{ "server", "poll", "adaptive", AT(poll), CHOICE(poll_names),
	  "What a worker does with no work: spin and then sleep, always spin, or sleep at once" },
	{ "server", "spin", "200us", AT(spin_ns), NUMBER(TIME, 0, 60 * NS_PER_S),
	  "How long adaptive polling spins after the last work" },
	{ "server", "busy_poll", "0", AT(engine.busy_poll_ns), NUMBER(TIME, 0, 10 * NS_PER_MS),
	  "How long the kernel polls the NIC for a worker before it sleeps; with any but 0, xdp "
	  "mode polls it on every idle turn" },
	{ "server", "control", "", AT(control_path), FORM(SOCKET),
	  "The control socket; empty is /run/yodel/control.sock for root, else a per-user place" },
	{ "server", "control_group", "", AT(control_group), FORM(GROUP),
	  "Who may use the control socket, besides root and the daemon's user" },
	{ "server", "user", "", AT(account.name), TEXT("the name or number of a user on this host"),
	  "Whom to become once the listeners are open; empty is whoever started yodeld" },
	{ "server", "drain_time", "30s", LIVE(drain_ns), NUMBER(TIME, 0, NS_PER_S * 3600 * 24),
	  "The time over which 'yodelctl drain' closes the sessions, unless --over gives another" },

	{ LISTEN_SECTION, "echo", "tcp://127.0.0.1:9000 udp://127.0.0.1:9001",
	  LIVE(listen_urls[SERVICE_ECHO]), URLS, "Where echo is served; empty is off" },
	{ LISTEN_SECTION, "chat", "tcp://127.0.0.1:9002 udp://127.0.0.1:9002",
	  LIVE(listen_urls[SERVICE_CHAT]), URLS, "Where chat is served; empty is off" },
	{ LISTEN_SECTION, "resp", "tcp://127.0.0.1:6380", LIVE(listen_urls[SERVICE_RESP]), URLS,
	  "Where Redis clients are served; empty is off" },
	{ LISTEN_SECTION, "http", "tcp://127.0.0.1:9080", LIVE(listen_urls[SERVICE_HTTP]), URLS,
	  "Where HTTP and WebSocket are served; empty is off" },
	{ LISTEN_SECTION, "admin", "tcp://127.0.0.1:9081", LIVE(listen_urls[SERVICE_ADMIN]), URLS,
	  "Where metrics, health and the dashboard are served, with no login; empty is off" },

	{ "tls", "cert", "", LIVE(tls.cert), TEXT("a PEM file"),
	  "The server's certificate, and then any intermediates" },
	{ "tls", "key", "", LIVE(tls.key), TEXT("a PEM file"),
	  "The certificate's private key, with no passphrase" },
	{ "tls", "client_ca", "", LIVE(tls.client_ca), TEXT("a PEM file"),
	  "Who may issue clients' certificates; empty asks clients for none" },
	{ "tls", "client_certs", "auto", LIVE(tls.client_certs), CHOICE(client_certs_names),
	  "Whether a client must show a certificate; auto is required with tls.client_ca" },
	{ "tls", "min_version", "1.2", LIVE(tls.min_version), CHOICE(tls_version_names),
	  "The oldest version that tls:// listeners accept" },
	{ "tls", "ktls", "auto", LIVE(tls.ktls), CHOICE(ktls_names),
	  "Whether the kernel takes over after a handshake; on refuses to start if it cannot" },
	{ "tls", "handshakes_per_turn", "2", LIVE(tls.handshakes_per_turn), NUMBER(COUNT, 1, 1024),
	  "Handshakes that a worker begins before it serves its established clients again" },

	{ "auth", "anonymous", "auto", LIVE(anonymous), CHOICE(anonymous_names),
	  "Who may use rooms with no token; local is loopback and Unix sockets, and auto is "
	  "none with auth.key_file, else local" },
	{ "auth", "key_file", "", LIVE(key_file), TEXT("files, with spaces between"),
	  "The keys that tokens are verified with: secrets, one to a line, or public keys as "
	  "PEM" },

	{ "limits", "message", "1M", AT(settings.message_bytes), NUMBER(SIZE, 1, 64 * MIB),
	  "The largest message; over UDP it must also fit one datagram" },
	{ "limits", "backlog", "8M", LIVE(settings.backlog_bytes), NUMBER(SIZE, KIB, GIB),
	  "Unsent bytes for one member, who is cut off beyond it; at least limits.message" },
	{ "limits", "memory", "1G", LIVE(settings.memory_bytes), NUMBER(SIZE, KIB, MEMORY_MAX),
	  "All backlogs and half-read input together" },
	{ "limits", "credit", "256K", LIVE(settings.credit_bytes), NUMBER(SIZE, 1, GIB),
	  "One publisher's bytes in flight between workers, beyond which it is paused" },
	{ "limits", "connections", "1000000", LIVE(settings.connections),
	  NUMBER(COUNT, 1, TABLE_MAX),
	  "Connections and datagram sessions together; to pass its value at start takes a restart" },
	{ "limits", "source_connections", "0", LIVE(settings.source_connections),
	  NUMBER(COUNT, 0, TABLE_MAX),
	  "Connections and datagram sessions from one address or IPv6 /64, other than loopback and "
	  "http.trusted_proxies; 0 is no limit" },
	{ "limits", "publish_rate", "0", LIVE(settings.publish_rate),
	  NUMBER(COUNT, 0, PUBLISH_RATE_MAX),
	  "Messages a second from one session, or in HTTP requests from one source; 0 is no limit" },
	{ "limits", "publish_burst", "auto", LIVE(settings.publish_burst),
	  NUMBER(COUNT_OR_AUTO, 1, TABLE_MAX),
	  "Messages that may come at once under limits.publish_rate; auto is a second's worth" },
	{ "limits", "rooms", "1000000", LIVE(settings.rooms), NUMBER(COUNT, 1, TABLE_MAX),
	  "Rooms that have a member, history or a last value" },
	{ "limits", "patterns", "100000", LIVE(settings.patterns), NUMBER(COUNT, 0, TABLE_MAX),
	  "Distinct patterns that have a member" },
	{ "limits", "session_rooms", "10000", LIVE(settings.session_rooms),
	  NUMBER(COUNT, 1, TABLE_MAX), "Rooms and patterns that one session may join" },
	{ "limits", "memberships", "4000000", AT(settings.memberships), NUMBER(COUNT, 1, TABLE_MAX),
	  "Joins that one worker holds, for all its sessions" },
	{ "limits", "files", "10000", AT(settings.files), NUMBER(COUNT, 1, 1000000),
	  "Static files that one worker has open; a request beyond it gets 503" },
	{ "limits", "idle", "10m", LIVE(settings.idle_ns), NUMBER(TIME, 0, TIME_MAX),
	  "The silence that closes a connection that is in no room; 0 is never" },
	{ "limits", "request_time", "30s", LIVE(settings.request_ns),
	  NUMBER(TIME, NS_PER_MS, TIME_MAX),
	  "How long an HTTP request, a WebSocket frame or a Redis command may take to arrive" },
	{ "limits", "auth_time", "30s", LIVE(settings.auth_ns), NUMBER(TIME, 0, TIME_MAX),
	  "How long a connection that needs a token for rooms has to show one; 0 is for ever" },

	{ "history", "messages", "100", AT(settings.room_defaults.history_messages),
	  HISTORY_MESSAGES, "Messages that each room keeps" },
	{ "history", "age", "10m", AT(settings.room_defaults.history_age_ns), HISTORY_AGE,
	  "How long a room keeps a message" },
	{ "history", "memory", "256M", LIVE(settings.history_bytes), NUMBER(SIZE, 0, MEMORY_MAX),
	  "The history of all rooms together" },
	{ "history", "last_memory", "64M", LIVE(settings.last_value_bytes),
	  NUMBER(SIZE, 0, MEMORY_MAX),
	  "All last values together; at the limit, setting one fails" },

	{ ROOM_SECTION, "messages", NULL, IN_POLICY(history_messages), HISTORY_MESSAGES,
	  "Replaces history.messages for these rooms" },
	{ ROOM_SECTION, "age", NULL, IN_POLICY(history_age_ns), HISTORY_AGE,
	  "Replaces history.age for these rooms" },
	{ ROOM_SECTION, "delivery", NULL, IN_POLICY(delivery), CHOICE(delivery_names),
	  "What a member gets unless its join says: all, or with latest, a newer message in place "
	  "of an unsent one" },

	{ "http", "root", "", AT(settings.http_root), TEXT("a folder"),
	  "Static files to serve in place of the chat page" },
	{ "http", "origins", "", AT(settings.origins), FORM(ORIGINS),
	  "Other origins whose pages may connect" },
	{ "http", "trusted_proxies", "", AT(settings.trusted_proxies), FORM(PREFIXES),
	  "The proxies whose X-Forwarded-For names the client" },
	{ "http", "heartbeat", "25s", AT(settings.heartbeat_ns),
	  NUMBER(TIME, 10 * NS_PER_MS, TIME_MAX),
	  "The silence after which an event stream gets a comment, and a WebSocket a ping" },

	{ "admin", "hosts", "", AT(settings.admin_hosts), TEXT("host names"),
	  "The names by which the dashboard may be opened, besides addresses and localhost" },

	{ "datagram", "size", "1200", AT(settings.datagram_bytes), NUMBER(SIZE, 640, 1472),
	  "The largest UDP payload that datagram chat sends" },
	{ "datagram", "timeout", "30s", AT(settings.datagram_timeout_ns),
	  NUMBER(TIME, 100 * NS_PER_MS, 3600 * NS_PER_S),
	  "The silence that ends a datagram session" },

	{ "uring", "entries", "4096", AT(engine.entries), NUMBER(COUNT, 2, 32768),
	  "The size of each worker's submission queue" },
	{ "uring", "buffers", "1024", AT(engine.buffers), NUMBER(POWER_OF_TWO, 1, 32768),
	  "Receive buffers that a worker's connections share" },
	{ "uring", "buffer_size", "16K", AT(engine.buffer_bytes), NUMBER(SIZE, 16, MIB),
	  "The size of each receive buffer" },
	{ "uring", "sqpoll", "no", AT(engine.sqpoll), FORM(SWITCH),
	  "Whether a kernel thread polls each submission queue; it needs a core of its own" },

	{ "bypass", "interface", "", AT(bypass.interface), TEXT("an interface's name"),
	  "The kernel interface for XDP; dpdk mode runs on it too, unless dpdk.device is set" },

	{ "dpdk", "device", "", AT(bypass.dpdk_device), TEXT("a DPDK device"),
	  "A device for dpdk mode: a PCI address, or a virtual device such as "
	  "net_memif0,role=server" },
	{ "dpdk", "address", "", AT(bypass.dpdk_addresses), TEXT("addresses with prefix"),
	  "The addresses of a device that has no kernel interface, such as 192.0.2.1/24" },
	{ "dpdk", "exception", "auto", AT(bypass.dpdk_exception), CHOICE(bypass_exception_names),
	  "How the kernel reaches dpdk.device; auto is virtio-user or else tap on a PCI device, "
	  "and none on a virtual one" },
	{ "dpdk", "interface", "yodel0", AT(bypass.dpdk_interface), TEXT("an interface's name"),
	  "The name of the exception interface that gets dpdk.address" },
	{ "dpdk", "mtu", "1500", AT(bypass.dpdk_mtu), NUMBER(COUNT, 1280, 9216),
	  "The MTU of a device that has dpdk.address; a NIC taken from the kernel keeps its own" },
	{ "dpdk", "queues", "auto", AT(bypass.dpdk_queues), NUMBER(COUNT_OR_AUTO, 1, WORKERS_MAX),
	  "The receive queues of dpdk.device; auto is one for each worker, or all that it has" },
	{ "dpdk", "eal", "", AT(bypass.dpdk_eal), TEXT("arguments"),
	  "Extra arguments for DPDK's EAL" },
	{ "dpdk", "force", "no", AT(dpdk_force), FORM(SWITCH),
	  "Whether starting in dpdk mode may take a NIC that carries a default route" },
	{ "dpdk", "confirm", "60s", AT(dpdk_confirm_ns), NUMBER(TIME, NS_PER_S, 3600 * NS_PER_S),
	  "How long a switch with --force waits for 'mode confirm', before it is undone" },

	{ "filter", "deny", "", LIVE(filter_deny), TEXT("addresses or prefixes"),
	  "Sources that may not reach any listener" },
	{ "filter", "allow", "", LIVE(filter_allow), TEXT("addresses or prefixes"),
	  "Exceptions to filter.deny; the longest match of either list wins, and no match allows" },
	{ "filter", "rate", "0", LIVE(filter_rate), NUMBER(COUNT, 0, METER_RATE_MAX),
	  "Packets a second from one source, which for IPv6 is a /64; 0 is no limit" },

	{ "cluster", "nats", "", AT(cluster.nats), TEXT("nats:// or tls:// URLs"),
	  "The NATS servers that shared rooms are kept on, with any USER:PASSWORD@ or TOKEN@; "
	  "empty is no cluster" },
	{ "cluster", "rooms", "*", AT(cluster.rooms), TEXT("globs, with spaces between"),
	  "The rooms and channels that are shared; the others stay on this node" },
	{ "cluster", "stream", "yodel", IN_CLUSTER(stream), TEXT("letters, digits, - and _"),
	  "The stream's name, and the start of every subject; nodes that share it are a cluster" },
	{ "cluster", "name", "", IN_CLUSTER(name), TEXT("letters, digits, dots, - and _"),
	  "What status and NATS call this node; empty is the host's name" },
	{ "cluster", "replicas", "auto", IN_CLUSTER(replicas), NUMBER(COUNT_OR_AUTO, 1, 5),
	  "Copies of a stream that this node makes; auto is 3 if NATS has three servers, else 1" },
	{ "cluster", "retention", "24h", IN_CLUSTER(retention_ns), NUMBER(TIME, NS_PER_S, TIME_MAX),
	  "How long a stream that this node makes keeps messages; at least cluster.wait" },
	{ "cluster", "storage", "1G", IN_CLUSTER(storage_bytes), NUMBER(SIZE, 64 * KIB, DISK_MAX),
	  "The size of a stream that this node makes, beyond which its oldest messages go" },
	{ "cluster", "last_storage", "256M", IN_CLUSTER(last_storage_bytes),
	  NUMBER(SIZE, KIB, DISK_MAX),
	  "The same for the stream of last values; at the limit, setting one fails" },
	{ "cluster", "wait", "15s", IN_CLUSTER(wait_ns),
	  NUMBER(TIME, 100 * NS_PER_MS, 600 * NS_PER_S),
	  "How long a request waits for NATS before it fails; keep it above a leader's election" },
	{ "cluster", "queue", "64M", IN_CLUSTER(queue_bytes), NUMBER(SIZE, KIB, MEMORY_MAX),
	  "Publishes that wait to be stored, shared out among the workers" },
	{ "cluster", "credentials", "", IN_CLUSTER(credentials), TEXT("a .creds file"),
	  "A NATS user's token and seed, read as server.user at each connection" },
	{ "cluster", "ca", "", IN_CLUSTER(ca), TEXT("a PEM file"),
	  "Who may issue NATS's certificates, which turns TLS on; empty is the system's issuers" },
	{ "cluster", "cert", "", IN_CLUSTER(cert), TEXT("a PEM file"),
	  "The certificate that this node shows NATS, which turns TLS on" },
	{ "cluster", "key", "", IN_CLUSTER(key), TEXT("a PEM file"),
	  "That certificate's private key, read as server.user" },

	{ "log", "level", "info", LIVE(log.level), CHOICE(log_level_names),
	  "The least important events that are logged" },
	{ "log", "format", "text", LIVE(log.format), CHOICE(log_format_names),
	  "Lines for people, or one JSON object a line" },
	{ "log", "file", "", LIVE(log.file), TEXT("a file"),
	  "Where the log goes, written as server.user; empty is stderr" },
	{ "log", "size", "64M", LIVE(log.file_bytes), NUMBER(SIZE, 0, MEMORY_MAX),
	  "The size at which log.file is rotated; 0 is never" },
	{ "log", "keep", "5", LIVE(log.old_files), NUMBER(COUNT, 0, 1000),
	  "How many rotated files are kept, besides log.file" },
	{ "log", "repeats", "10", LIVE(log.repeats), NUMBER(COUNT, 0, TABLE_MAX),
	  "How often the same line is written in log.repeat_time; 0 is no limit" },
	{ "log", "repeat_time", "10s", LIVE(log.repeat_ns), NUMBER(TIME, NS_PER_MS, TIME_MAX),
	  "The period of log.repeats, after which a line says how many were left out" },
};
/* clang-format on */

const size_t key_count = ARRAY_SIZE(keys);

bool key_is_in(const struct key *key, const char *section)
{
	return strcasecmp(key->section, section) == 0;
}

int keys_find_section(const char *name, const char **section, struct error *error)
{
	struct suggestion suggestion = suggestion_for(name);

	for (const struct key *key = keys; key < keys + key_count; key++) {
		if (key_is_in(key, name)) {
			*section = key->section;
			return 0;
		}
		suggestion_offer(&suggestion, key->section, key->section);
	}
	return error_set(error, -ENOENT, "unknown section [%.100s]; the nearest known is [%s]",
			 name, suggestion.nearest);
}

static void offer_key(struct suggestion *suggestion, const struct key *key, bool by_name_alone)
{
	char full[SUGGESTION_MAX];

	snprintf(full, sizeof(full), "%s.%s", key->section, key->name);
	suggestion_offer(suggestion, by_name_alone ? key->name : full, full);
}

/* A key that is spelt right but is in the wrong section is nearer than any misspelling. */
static int report_unknown(const char *section, const char *name, struct error *error)
{
	char typed[2 * SUGGESTION_MAX] = "";
	struct suggestion misspelt = suggestion_for(typed), misplaced = suggestion_for(name);

	snprintf(typed, sizeof(typed), "%.60s%s%.60s", section, *section ? "." : "", name);
	for (const struct key *key = keys; key < keys + key_count; key++) {
		offer_key(&misspelt, key, !*section);
		offer_key(&misplaced, key, true);
	}
	return error_set(error, -ENOENT,
			 "unknown key %s; the nearest known is %s, and 'yodeld --keys' lists all",
			 typed,
			 misplaced.distance == 0 && misspelt.distance > 2 ? misplaced.nearest
									  : misspelt.nearest);
}

int keys_find(const char *section, const char *name, const struct key **key, struct error *error)
{
	for (*key = keys; *key < keys + key_count; ++*key)
		if (key_is_in(*key, section) && strcasecmp((*key)->name, name) == 0)
			return 0;
	return report_unknown(section, name, error);
}
