#include "control/yodeld/user.h"

#include <pwd.h>
#include <sys/capability.h>
#include <sys/stat.h>
#include <unistd.h>

int user_check(struct daemon *daemon, struct error *error)
{
	const struct account *account = &daemon->config->account;

	return *account->name ? privilege_check(account, error) : 0;
}

/* Loading it all again tries every file that a reload would. A pipe cannot be read twice. */
static void warn_of_unreadable_files(const struct config_source *source, const char *user)
{
	struct config *again;
	struct error error;
	struct stat file;

	if (source->path && stat(source->path, &file) == 0 && !S_ISREG(file.st_mode))
		return;
	if (config_load(source, &again, &error))
		log_warning("a reload would fail, since it reads files as server.user, %s: %s",
			    user, error.text);
	else
		config_free(again);
}

int user_hand_over_files(struct daemon *daemon, struct error *error)
{
	const struct config *config = daemon->config;
	struct unix_listener listeners[SWEEPER_FILES_MAX] = { *rpc_server_listener(
		daemon->control) };

	if (!*config->account.name || geteuid() == config->account.user)
		return 0;
	for (unsigned i = 0; i < config->listener_count; i++)
		listeners[i + 1] = daemon->listeners.sockets[i].shared;
	return sweeper_start(&daemon->sweeper, listeners, config->listener_count + 1,
			     config->account.user, error);
}

int user_become(struct daemon *daemon, struct error *error)
{
	const struct account *account = &daemon->config->account;
	int result;

	if (!*account->name)
		return 0;
	result = privilege_drop(account, privilege_needed(&daemon->nic.options), error);
	if (!result)
		warn_of_unreadable_files(daemon->reloads.source, account->name);
	return result;
}

/* Whoever checks a configuration need not be the one who will start it, so this is no failure. */
void user_rehearse(const struct config_source *source, const struct config *config)
{
	struct error error;

	if (!*config->account.name)
		return;
	if (privilege_drop(&config->account, 0, &error))
		log_warning("%s", error.text);
	else
		warn_of_unreadable_files(source, config->account.name);
}

static json_t *describe_capabilities(uint64_t held)
{
	json_t *names = json_array();

	for (cap_value_t number = 0; number < cap_max_bits(); number++) {
		char *name;

		if (!(held >> number & 1))
			continue;
		name = cap_to_name(number);
		json_array_append_new(names, name ? json_string(name) : json_sprintf("%d", number));
		cap_free(name);
	}
	return names;
}

void add_user(json_t *status)
{
	const struct passwd *entry = getpwuid(geteuid());

	json_object_set_new(status, "user",
			    entry ? rpc_text(entry->pw_name) : json_sprintf("%u", geteuid()));
	json_object_set_new(status, "uid", json_integer(geteuid()));
	json_object_set_new(status, "capabilities", describe_capabilities(privilege_held()));
}
