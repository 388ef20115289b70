#include "control/config/config.h"

#include <errno.h>
#include <stdlib.h>

#include "base/units.h"
#include "control/config/file.h"
#include "control/config/listeners.h"
#include "control/config/secrets.h"
#include "control/filter_text.h"
#include "control/key_file.h"
#include "control/log/file.h"
#include "uring/open_file.h"

static const struct key *known_key(const char *section, const char *name)
{
	const struct key *key;
	struct error unused;

	if (keys_find(section, name, &key, &unused))
		abort();
	return key;
}

static bool was_given(const struct config *config, const char *section, const char *name)
{
	return draft_find(&config->draft->entries, known_key(section, name));
}

static int blame(const struct config *config, const char *section, const char *name,
		 struct error *error)
{
	const struct key *key = known_key(section, name);

	return draft_blame(config->draft, key, draft_find(&config->draft->entries, key), error);
}

static int read_source(struct draft *draft, const struct config_source *source, struct error *error)
{
	int status = source->path ? config_file_read(draft, error) : 0;

	for (size_t i = 0; status == 0 && i < source->override_count; i++)
		status = draft_override(draft, source->overrides[i], error);
	return status;
}

static int apply_defaults(struct config *config, struct error *error)
{
	config->settings.room_defaults.delivery = DELIVERY_ALL;
	for (const struct key *key = keys; key < keys + key_count; key++) {
		bool is_off = config->draft->replaces_listeners && key_is_in(key, LISTEN_SECTION);

		if (key->initial && value_parse(&key->form, is_off ? "" : key->initial,
						(char *)config + key->offset, error))
			return draft_blame(config->draft, key, NULL, error);
	}
	return 0;
}

static int apply_entries(const struct draft *draft, const struct list *entries, void *target,
			 struct error *error)
{
	list_for_each (node, entries) {
		const struct entry *entry = container_of(node, struct entry, link);
		const struct key *key = entry->key;

		if (value_parse(&key->form, entry->text, (char *)target + key->offset, error))
			return draft_blame(draft, key, entry, error);
	}
	return 0;
}

static int apply_values(struct config *config, struct error *error)
{
	return apply_entries(config->draft, &config->draft->entries, config, error);
}

static int apply_rooms(struct config *config, struct error *error)
{
	struct settings *settings = &config->settings;

	settings->room_rules = config->room_rules;
	list_for_each (node, &config->draft->rooms) {
		const struct room_draft *room = container_of(node, struct room_draft, link);
		struct room_rule *rule = &config->room_rules[settings->room_rule_count++];

		*rule = (struct room_rule){ room->glob, settings->room_defaults };
		if (apply_entries(config->draft, &room->entries, &rule->policy, error))
			return -EINVAL;
	}
	return 0;
}

static int resolve_limits(struct config *config, struct error *error)
{
	struct settings *settings = &config->settings;

	if (!was_given(config, "limits", "message"))
		settings->message_bytes = MIN(settings->message_bytes, settings->backlog_bytes);
	if (settings->message_bytes <= settings->backlog_bytes)
		return 0;
	error_format(error,
		     "%s is above limits.backlog, %s, so one such message would cut off every "
		     "member; raise limits.backlog or lower limits.message",
		     units_size_text(settings->message_bytes).text,
		     units_size_text(settings->backlog_bytes).text);
	return blame(config, "limits", "message", error);
}

static int resolve_workers(struct config *config, struct error *error)
{
	unsigned quota = cpus_quota("/proc/self/cgroup", "/sys/fs/cgroup");
	cpu_set_t allowed;

	if (cpus_check(&config->cpus, &allowed, error))
		return blame(config, "server", "cpus", error);
	config->placement = placement_find(&config->bypass);
	if (!config->cpus.count)
		config->cpus =
			placement_choose(&config->placement, &allowed, (unsigned)config->workers);
	if (config->workers == 0)
		config->workers = MIN(config->cpus.count, quota);
	config->bypass.worker_count = (unsigned)config->workers;
	return 0;
}

static int load_credentials(struct config *config, struct error *error)
{
	const struct tls_options *tls = &config->tls;

	if (tls->client_certs != TLS_CLIENT_CERTS_AUTO && !*tls->client_ca) {
		error_format(error, "nobody is trusted to issue them; set tls.client_ca");
		return blame(config, "tls", "client_certs", error);
	}
	if (*tls->cert && *tls->key)
		return tls_credentials_load(tls, &config->credentials, error);
	if (!*tls->cert && !*tls->key)
		return 0;
	error_format(error, "tls.cert and tls.key go together; set both, even for one file");
	return blame(config, "tls", *tls->cert ? "cert" : "key", error);
}

static int load_keys(struct config *config, struct error *error)
{
	if (*config->key_file && key_file_load(config->key_file, &config->keyring, error))
		return blame(config, "auth", "key_file", error);
	return 0;
}

static int resolve_listeners(struct config *config, struct error *error)
{
	if (config->anonymous == (enum anonymous)ANONYMOUS_AUTO)
		config->anonymous = config->keyring ? ANONYMOUS_NONE : ANONYMOUS_LOCAL;
	for (enum service_id service = 0; service < SERVICE_COUNT; service++)
		if (listeners_add(config, service, error))
			return blame(config, LISTEN_SECTION, services[service].name, error);
	return 0;
}

static int resolve_user(struct config *config, struct error *error)
{
	if (*config->account.name && account_find(&config->account, error))
		return blame(config, "server", "user", error);
	return 0;
}

static int check_root(struct config *config, struct error *error)
{
	const char *root = config->settings.http_root;

	return *root && open_file_check_root(root, error) ? blame(config, "http", "root", error)
							  : 0;
}

static int check_log(struct config *config, struct error *error)
{
	const char *file = config->log.file;

	return *file && log_file_check(file, error) ? blame(config, "log", "file", error) : 0;
}

static int resolve_filter(struct config *config, struct error *error)
{
	struct rules *denied;
	int status;

	if (filter_parse_list(&no_rules, config->filter_deny, RULE_DENY, &denied, error))
		return blame(config, "filter", "deny", error);
	status = filter_parse_list(denied, config->filter_allow, RULE_ALLOW, &config->filter_rules,
				   error);
	free(denied);
	return status ? blame(config, "filter", "allow", error) : 0;
}

static int resolve_mode(struct config *config, struct error *error)
{
	config->bypass.busy_polls = config->engine.busy_poll_ns;
	if (config->mode == MODE_AUTO && *config->bypass.interface)
		config->mode = MODE_XDP;
	else if (config->mode == MODE_AUTO)
		config->mode = *config->bypass.dpdk_device ? MODE_DPDK : MODE_URING;
	return bypass_check(&config->bypass, mode_path(config->mode),
			    listeners_first(config->listeners, config->listener_count), error);
}

static int resolve_cluster(struct config *config, struct error *error)
{
	const char *key;

	if (cluster_config_resolve(&config->cluster, &key, error))
		return blame(config, "cluster", key, error);
	return 0;
}

/* Each may rely on those before it. */
static int (*const steps[])(struct config *config, struct error *error) = {
	apply_defaults,	  apply_values, apply_rooms,	   resolve_limits,  resolve_workers,
	load_credentials, load_keys,	resolve_listeners, check_root,	    resolve_filter,
	resolve_mode,	  resolve_user, check_log,	   resolve_cluster,
};

int config_load(const struct config_source *source, struct config **loaded, struct error *error)
{
	struct config *config = calloc(1, sizeof(*config));
	int status;

	if (!config || !(config->draft = draft_new(source->path))) {
		free(config);
		return error_set(error, -ENOMEM, "out of memory");
	}
	status = read_source(config->draft, source, error);
	for (size_t i = 0; status == 0 && i < ARRAY_SIZE(steps); i++)
		status = steps[i](config, error);
	if (status) {
		*error = secrets_hidden(error->text);
		config_free(config);
		return status;
	}
	*loaded = config;
	return 0;
}

void config_free(struct config *config)
{
	listeners_release(config);
	free(config->filter_rules);
	free(config->cluster.urls);
	keyring_free(config->keyring);
	tls_credentials_release(config->credentials);
	draft_free(config->draft);
	free(config);
}
