#include "tests/bench/target.h"

#include <errno.h>
#include <stdio.h>

#include "base/escape.h"
#include "tests/bench/protocol.h"
#include "tests/bench/secure.h"

/* So that a request with it fits STREAM_FRAMING_MAX. */
#define URL_MAX 2048

const char *const workload_names[] = {
	[WORKLOAD_ECHO] = "echo",
	[WORKLOAD_FANOUT] = "fanout",
	[WORKLOAD_SINK] = "sink",
	[WORKLOAD_PUBLISH] = "publish",
};

static const struct protocol *const protocols[] = {
	&stream_echo, &datagram_echo,	 &websocket_echo, &line_chat, &datagram_chat,
	&resp_fanout, &websocket_fanout, &nats_fanout,	  &raw_echo,  &raw_chat,
	&raw_sink,    &resp_publish,	 &nats_publish,
};

static bool has_scheme(const char *url, const char *scheme)
{
	return scheme && strncmp(url, scheme, strlen(scheme)) == 0 && url[strlen(scheme)] == ':';
}

static const struct protocol *find_protocol(enum workload workload, bool is_raw, const char *url)
{
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(protocols[i]->schemes); j++) {
			if (protocols[i]->workload == workload &&
			    !!protocols[i]->receive == is_raw &&
			    has_scheme(url, protocols[i]->schemes[j]))
				return protocols[i];
		}
	}
	return NULL;
}

static int take_workload(struct plan *plan, const char *name, struct error *error)
{
	for (enum workload workload = 0; workload < ARRAY_SIZE(workload_names); workload++) {
		plan->workload = workload;
		if (strcmp(workload_names[workload], name) == 0)
			return 0;
	}
	return error_set(error, -EINVAL, "%s is not a workload; use echo, fanout, publish or sink",
			 name);
}

/* A scheme that names a protocol, such as redis://, is carried by TCP. */
static int resolve(struct plan *plan, const char *url, struct error *error)
{
	const char *authority = strstr(url, "://");
	char carrier[URL_MAX + sizeof("tcp://")];

	if (!authority || has_scheme(url, "udp") || has_scheme(url, "unix"))
		return url_resolve(&plan->url, url, error);
	authority += strlen("://");
	plan->authority = bytes_of(authority, strcspn(authority, "/"));
	plan->path = authority + plan->authority.len;
	if (strcmp(plan->path, "/") == 0)
		plan->path = "";
	if (plan->path[0] && !plan->protocol->takes_path)
		return error_set(error, -EINVAL,
				 "nothing may follow the port; name a room with --room");
	snprintf(carrier, sizeof(carrier), "tcp://%.*s", (int)plan->authority.len, authority);
	return url_resolve(&plan->url, carrier, error);
}

static int check_text(const char *url, struct error *error)
{
	if (strlen(url) > URL_MAX || !escape_is_plain(bytes_of_text(url)))
		return error_set(error, -EINVAL, "a URL is at most %d bytes of printable text",
				 URL_MAX);
	return 0;
}

static int take_publisher(struct plan *plan, struct error *error)
{
	const char *url = plan->publisher_text;
	struct plan publisher = *plan;
	int failure = check_text(url, error);

	if (failure)
		return failure;
	if (plan->workload != WORKLOAD_FANOUT || !plan->protocol->dialect ||
	    strncmp(url, plan->url_text, strcspn(plan->url_text, ":") + 1) != 0)
		return error_set(
			error, -EINVAL,
			"--publisher applies only to fanout on a stream, with the same scheme");
	failure = resolve(&publisher, url, error);
	if (failure)
		return error_set(error, failure, "%s: %s", url, error->text);
	plan->publisher_url = publisher.url;
	return 0;
}

int target_parse(struct plan *plan, const char *workload, const char *url, struct error *error)
{
	bool is_raw = plan->xdp_interface || plan->memif_socket;
	int failure = take_workload(plan, workload, error) ?: check_text(url, error);

	if (failure)
		return failure;
	plan->url_text = url;
	plan->protocol = find_protocol(plan->workload, is_raw, url);
	if (!plan->protocol && is_raw)
		return error_set(error, -EINVAL, "--xdp and --memif apply only to udp://");
	if (!plan->protocol && plan->workload == WORKLOAD_SINK)
		return error_set(error, -EINVAL, "sink needs --xdp or --memif");
	if (!plan->protocol)
		return error_set(error, -EINVAL, "%s is not a URL for %s; see 'yodel-bench --help'",
				 url, workload);
	if (plan->uses_uring && (plan->protocol != &stream_echo || has_scheme(url, "tls")))
		return error_set(error, -EINVAL,
				 "--uring applies only to echo over tcp:// or unix:");
	if (plan->uses_uring)
		plan->protocol = &ring_echo;
	failure = resolve(plan, url, error);
	if (failure)
		return error_set(error, failure, "%s: %s", url, error->text);
	if (plan->publisher_text && (failure = take_publisher(plan, error)))
		return failure;
	return has_scheme(url, "tls") ? secure_prepare(plan, error) : 0;
}
