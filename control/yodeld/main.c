/* yodeld: reads its command line and configuration, and serves until it is told to stop. */
#include <errno.h>
#include <getopt.h>
#include <openssl/crypto.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "control/cli.h"
#include "control/config/secrets.h"
#include "control/log/logger.h"
#include "control/reference.h"
#include "control/upgrade/channel.h"
#include "control/upgrade/waiter.h"
#include "control/yodeld/announce.h"
#include "control/yodeld/handlers.h"
#include "control/yodeld/modes.h"
#include "control/yodeld/succession.h"
#include "control/yodeld/user.h"

static const char help[] =
	"Usage: yodeld [-c FILE] [-o SECTION.KEY=VALUE]... [--check]\n"
	"\n"
	"Serves echo and chat in the foreground, and logs to stderr or log.file. SIGTERM or "
	"SIGINT\n"
	"stops it, and SIGHUP has it read its configuration again.\n"
	"\n"
	"  -c FILE               read this INI file; with no -c, none is read\n"
	"  -o SECTION.KEY=VALUE  set one key, whatever the file says\n"
	"      --check           check the configuration and exit\n"
	"      --keys            list every key with its default, as an INI file\n"
	"  -h, --help            show this help\n"
	"      --version         show the version\n"
	"\n"
	"Exits 0 on success, 1 on failure, and 2 on a wrong call or configuration.\n";

enum action {
	ACTION_SERVE,
	ACTION_HELP = CLI_LONG_OPTION,
	ACTION_CHECK,
	ACTION_KEYS,
	ACTION_VERSION,
};

static const struct option options[] = {
	{ "check", no_argument, NULL, ACTION_CHECK },
	{ "keys", no_argument, NULL, ACTION_KEYS },
	{ "help", no_argument, NULL, ACTION_HELP },
	{ "version", no_argument, NULL, ACTION_VERSION },
	{ 0 },
};

struct arguments {
	char **words; /* as they were given */
	enum action action;
	struct config_source source;
	const char **overrides; /* has room for every argument */
};

static int parse_arguments(int argc, char **argv, struct arguments *arguments, struct error *error)
{
	int option;

	while ((option = getopt_long(argc, argv, ":c:o:h", options, NULL)) != -1) {
		if (option == '?' || option == ':')
			return cli_option_error(option, argv, error);
		if (option == 'c' && arguments->source.path)
			return error_set(
				error, -EINVAL,
				"-c is given twice; use one file, and -o for changes to it");
		if (option == 'c')
			arguments->source.path = optarg;
		else if (option == 'o')
			arguments->overrides[arguments->source.override_count++] = optarg;
		else
			arguments->action = option == 'h' ? ACTION_HELP : option;
	}
	if (optind < argc)
		return error_set(
			error, -EINVAL,
			"unexpected argument '%.100s'; put -c before a file, or -o before a key",
			secrets_quotable(argv[optind]));
	arguments->source.overrides = arguments->overrides;
	return 0;
}

/* Call this before any thread starts, so that all inherit the mask. */
static int open_signals(void)
{
	sigset_t set;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void raise_file_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	if (setrlimit(RLIMIT_NOFILE, &limit))
		log_warning("cannot raise the limit on open files: %m; set it with 'ulimit -n'");
}

static int watch(int events, int fd)
{
	return epoll_ctl(events, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
}

/* Gives 0 if none is waiting. */
static int take_signal(int signal_fd)
{
	struct signalfd_siginfo caught;

	return read(signal_fd, &caught, sizeof(caught)) > 0 ? (int)caught.ssi_signo : 0;
}

/* Acts on whatever interrupted the control server. Returns whether to go on serving. */
static bool attend(struct daemon *daemon, int signal_fd)
{
	int caught = take_signal(signal_fd) ?: waiter_take_signal(daemon->lineage.waiter);
	struct error logged;

	if (caught) {
		if (caught != SIGHUP)
			return false;
		json_decref(reload_daemon(daemon, &logged));
	}
	if (trial_has_run_out(&daemon->trial))
		daemon_revert(daemon);
	bypass_attend(daemon->bypass);
	modes_follow_interface(daemon);
	monitor_refresh(daemon);
	watchdog_attend(&daemon->watchdog, daemon->workers);
	return true;
}

/* A signal that came during an upgrade was meant for the service, and so goes to the successor. */
static int conclude(const struct lineage *lineage, int signal_fd, struct error *error)
{
	if (lineage->successor) {
		for (int caught; (caught = take_signal(signal_fd));)
			kill(lineage->successor, caught);
		return 0;
	}
	manager_stopping();
	log_info("stopping");
	return lineage->is_over ? error_set(error, -EIO, "cannot serve after a failed upgrade") : 0;
}

static int run_until_stopped(struct daemon *daemon, int signal_fd, struct error *error)
{
	const struct rpc_service service = { daemon_handlers, daemon, daemon_counters(daemon) };
	int events = epoll_create1(EPOLL_CLOEXEC), status = 0;

	if (events < 0 || watch(events, signal_fd) ||
	    (daemon->lineage.waiter >= 0 && watch(events, daemon->lineage.waiter)) ||
	    watch(events, daemon->trial.fd) || watch(events, daemon->monitor.fd) ||
	    watch(events, daemon->watchdog.fd) || watch(events, bypass_fd(daemon->bypass))) {
		status = error_set(error, -errno, "cannot wait for signals and timers: %m");
	} else {
		monitor_refresh(daemon);
		announce(daemon);
		manager_ready();
		succession_report(&daemon->lineage, NULL);
		do
			rpc_server_run(daemon->control, &service, events);
		while (!daemon->lineage.is_over && attend(daemon, signal_fd));
		status = conclude(&daemon->lineage, signal_fd, error);
	}
	if (events >= 0)
		close(events);
	return status;
}

static int serve(struct daemon *daemon, const struct arguments *arguments,
		 const struct config *config, struct error *error)
{
	int signal_fd = open_signals(), status;

	if (signal_fd < 0)
		return error_set(error, -errno, "cannot watch for signals: %m; allow signalfd(2)");
	raise_file_limit();
	daemon->reloads = (struct reloads){ .source = &arguments->source, .first_user = geteuid() };
	daemon->lineage = (struct lineage){ .arguments = arguments->words,
					    .predecessor = channel_inherit(HANDOVER_VARIABLE),
					    .waiter = -1,
					    .waiters_end = -1 };
	status = daemon_start(daemon, config, error);
	if (status == 0) {
		status = run_until_stopped(daemon, signal_fd, error);
		daemon_stop(daemon);
	}
	if (status)
		succession_report(&daemon->lineage, error);
	close(signal_fd);
	return status;
}

/* A failure goes to stderr in any case, which may not be where, or how, the log is read. */
static int serve_and_log(const struct arguments *arguments, const struct config *config,
			 struct error *error)
{
	static struct daemon daemon;
	int status = logger_open(&config->log, error);

	if (status == 0)
		status = serve(&daemon, arguments, config, error);
	if (status && (logger_status().has_file || config->log.format == LOG_FORMAT_JSON))
		log_error("%s", error->text);
	logger_close();
	if (daemon.lineage.successor && daemon.lineage.waiters_end >= 0)
		_exit(waiter_become(daemon.lineage.waiters_end, arguments->words));
	return status;
}

static int check_or_serve(const struct arguments *arguments)
{
	struct config *config;
	struct error error;
	int status = 0;

	if (config_load(&arguments->source, &config, &error))
		return cli_fail(EXIT_USAGE, &error);
	if (arguments->action == ACTION_CHECK) {
		user_rehearse(&arguments->source, config);
		puts("the configuration is valid");
	} else {
		status = serve_and_log(arguments, config, &error);
	}
	config_free(config);
	return status ? cli_fail(EXIT_FAILURE, &error) : cli_finish();
}

static int act(const struct arguments *arguments)
{
	if (arguments->action == ACTION_HELP)
		fputs(help, stdout);
	else if (arguments->action == ACTION_VERSION)
		puts("yodeld " YODEL_VERSION);
	else if (arguments->action == ACTION_KEYS)
		reference_write_ini(stdout);
	else
		return check_or_serve(arguments);
	return cli_finish();
}

static int run(int argc, char **argv)
{
	struct arguments arguments = { .words = argv,
				       .overrides = calloc((size_t)argc, sizeof(char *)) };
	struct error error = { "out of memory" };
	int status;

	if (!arguments.overrides)
		return cli_fail(EXIT_FAILURE, &error);
	if (parse_arguments(argc, argv, &arguments, &error))
		status = cli_fail(EXIT_USAGE, &error);
	else
		status = act(&arguments);
	free(arguments.overrides);
	return status;
}

int main(int argc, char **argv)
{
	int channel = channel_inherit(WAITER_VARIABLE);

	/* At exit, libnats 3.4 frees a list of OpenSSL's, whose own handler would free it again. */
	OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
	return channel >= 0 ? waiter_run(channel) : run(argc, argv);
}
