/* The configuration: the defaults, then a file, then -o options, checked as a whole.
 *
 * Ownership: a config owns all that it points to, and never changes once it is loaded.
 */
#pragma once

#include "control/config/cluster.h"
#include "control/config/cpus.h"
#include "control/log/options.h"
#include "control/mode.h"
#include "control/placement.h"
#include "control/privilege.h"
#include "proto/services.h"
#include "tls/credentials.h"

/* A new room tries each rule in turn. */
#define ROOM_RULES_MAX 1024

enum anonymous_choice {
	ANONYMOUS_AUTO = ANONYMOUS_ALL + 1, /* the others are those of enum anonymous */
};

/* Where a configuration comes from. */
struct config_source {
	const char *path; /* NULL for no file */
	const char *const *overrides; /* each SECTION.KEY=VALUE; the last for a key wins */
	size_t override_count;
};

/* keys.c describes the fields. No `auto` is left in them. */
struct config {
	uint64_t workers;
	struct cpu_list cpus; /* never empty; workers wrap around it */
	struct placement placement;
	enum mode mode;
	bool fallback;
	enum poll_mode poll;
	uint64_t spin_ns;
	const char *control_path; /* empty for the default place */
	int control_group; /* -1 for none */
	struct account account;
	uint64_t drain_ns;
	struct log_options log;
	enum anonymous anonymous;
	const char *key_file;
	const char *listen_urls[SERVICE_COUNT];
	struct engine_options engine;
	struct bypass_options bypass;
	bool dpdk_force;
	uint64_t dpdk_confirm_ns;
	const char *filter_deny, *filter_allow;
	uint64_t filter_rate;
	struct tls_options tls;
	struct cluster_config cluster;
	struct settings settings;

	struct listener listeners[LISTENERS_MAX];
	unsigned listener_count;
	struct room_rule room_rules[ROOM_RULES_MAX];
	struct rules *filter_rules;
	struct keyring *keyring; /* NULL with no auth.key_file */
	struct tls_credentials *credentials; /* NULL without tls.cert */
	struct draft *draft; /* holds the texts */
};

/* An error names the file and line, or the option, that is at fault. */
int config_load(const struct config_source *source, struct config **loaded, struct error *error);
void config_free(struct config *config);
