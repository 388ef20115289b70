/* yodel-bench: a load generator that checks every byte. */
#include <errno.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "client/command/interrupt.h"
#include "client/command/say.h"
#include "tests/bench/report.h"

static void prepare_process(void)
{
	struct rlimit files;

	interrupt_catch();
	signal(SIGPIPE, SIG_IGN); /* OpenSSL sends with write() */
	/* The default slack of 50us would be counted as the server's latency at a fixed rate. */
	prctl(PR_SET_TIMERSLACK, 1);
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

int main(int argc, char **argv)
{
	static struct results results;
	struct plan plan;
	struct error error;
	int failure = plan_parse(&plan, argc, argv, &error);

	if (failure) {
		say("%s", error.text);
		SSL_CTX_free(plan.tls);
		return failure == -EHOSTUNREACH ? EXIT_FAILURE : EXIT_USAGE;
	}
	prepare_process();
	run_plan(&plan, &results);
	SSL_CTX_free(plan.tls);
	if (results.sent || results.received || results.corrupt || plan.prints_json)
		report_print(&plan, &results);
	if (results.failure.text[0])
		say("%s: %s", plan.url_text, results.failure.text);
	return report_is_clean(&results) ? EXIT_SUCCESS : EXIT_FAILURE;
}
