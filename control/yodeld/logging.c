#include "control/yodeld/logging.h"

#include "control/config/value.h"
#include "control/log/logger.h"
#include "control/yodeld/daemon.h"

static int open_file(const struct log_options *options, struct log_file **file, struct error *error)
{
	*file = NULL;
	return *options->file ? log_file_open(options, file, error) : 0;
}

int logging_start(struct daemon *daemon, struct error *error)
{
	const struct config *config = daemon->config;
	struct log_file *file;
	int status = open_file(&config->log, &file, error);

	if (status)
		return status;
	logger_configure(&config->log, file);
	logger_count_in(&daemon->hub->shards[0]->counters);
	return logger_start(*config->account.name ? privilege_give_up : NULL, error);
}

static int prepare(const struct reload *reload, void **prepared, struct error *error)
{
	struct log_file *file;
	int status = open_file(&reload->after->log, &file, error);

	*prepared = file;
	return status;
}

static void commit(struct reload *reload, void *file)
{
	if (log_level != reload->after->log.level)
		reload_note_applied(reload, "log.level");
	logger_configure(&reload->after->log, file);
}

static void abandon(void *file)
{
	log_file_close(file);
}

const struct reload_part reload_log = { prepare, commit, abandon };

json_t *describe_log(const struct daemon *daemon)
{
	const struct log_options *options = &daemon_live_config(daemon)->log;
	struct logger_status status = logger_status();

	return json_pack("{ss ss so sI so}", "level", log_level_names[log_level], "format",
			 log_format_names[log_format], "file", rpc_text_or_null(options->file),
			 "queued", (json_int_t)status.queued, "error",
			 rpc_text_or_null(status.trouble.text));
}

/* It is logged under the more talkative of the two levels. */
static void change_level(enum log_level level)
{
	log_level = MAX(log_level, level);
	log_info("the log level is now %s", log_level_names[level]);
	log_level = level;
}

int handle_log(void *context, struct rpc_call *call)
{
	static const struct value_form form = { .type = VALUE_CHOICE, .choices = log_level_names };
	const char *name = json_string_value(json_object_get(call->params, "level"));
	enum log_level level = log_level;

	if (name && value_parse(&form, name, &level, &call->error))
		return RPC_INVALID_PARAMS;
	if (level != log_level)
		change_level(level);
	call->result = describe_log(context);
	return 0;
}
