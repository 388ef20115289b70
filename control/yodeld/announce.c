#include "control/yodeld/announce.h"

#include <stdio.h>

struct example {
	char text[160];
};

/* An address that reaches the listener from this host. */
static struct endpoint reachable(struct endpoint endpoint)
{
	if (ip_is_wildcard(&endpoint.ip))
		ip_parse(ip_is_v4(&endpoint.ip) ? "127.0.0.1" : "::1", &endpoint.ip);
	return endpoint;
}

static struct example example_for(const struct listener *listener)
{
	struct endpoint at = reachable(listener->endpoint);
	const char *scheme = listener->is_secure ? "dtls" : "udp";
	struct example example = { "" };

	if (listener->preamble) /* it takes only a proxy */
		return example;
	if (listener->kind == LISTENER_TCP &&
	    (listener->service->id == SERVICE_HTTP || listener->service->is_admin))
		snprintf(example.text, sizeof(example.text), " (try: %s://%s/ in a browser)",
			 listener->is_secure ? "https" : "http", endpoint_text(&at).text);
	else if (listener->kind == LISTENER_TCP && listener->service->id == SERVICE_RESP)
		snprintf(example.text, sizeof(example.text), " (try: redis-cli%s -h %s -p %u)",
			 listener->is_secure ? " --tls" : "", ip_text(&at.ip).text, at.port);
	else if (listener->kind == LISTENER_TCP && listener->is_secure)
		snprintf(example.text, sizeof(example.text), " (try: openssl s_client -quiet %s)",
			 endpoint_text(&at).text);
	else if (listener->kind == LISTENER_TCP)
		snprintf(example.text, sizeof(example.text), " (try: nc %s %u)",
			 ip_text(&at.ip).text, at.port);
	else if (listener->kind == LISTENER_UDP && listener->service->id == SERVICE_ECHO)
		snprintf(example.text, sizeof(example.text), " (try: yodel ping %s://%s)", scheme,
			 endpoint_text(&at).text);
	else if (listener->kind == LISTENER_UDP)
		snprintf(example.text, sizeof(example.text), " (try: yodel chat %s://%s lobby)",
			 scheme, endpoint_text(&at).text);
	return example;
}

static bool refuses_remote_members(const struct listener *listener)
{
	return listener->service->id != SERVICE_ECHO && !listener->service->is_admin &&
	       listener->kind != LISTENER_UNIX && listener->anonymous == ANONYMOUS_LOCAL &&
	       !ip_is_loopback(&listener->endpoint.ip);
}

void announce_listener(const struct listener *listener)
{
	log_info("%s on %s%s", listener->service->name, listener->url, example_for(listener).text);
	if (refuses_remote_members(listener))
		log_info("only loopback clients may use rooms on %s; auth.anonymous = all lets in "
			 "anyone",
			 listener->url);
}

static void warn_about_bypass(const struct daemon *daemon)
{
	const struct config *config = daemon->config;
	bool has_program = bypass_status(daemon->bypass).xdp_attachment;

	if (mode_path(daemon_mode(daemon)) != BYPASS_SOCKETS)
		log_warning(FIREWALL_WARNING);
	/* Had a bypass mode been asked for, its fallback would have told the cause. */
	if (*config->bypass.interface && !has_program && mode_path(config->mode) == BYPASS_SOCKETS)
		log_warning(
			"bypass.interface %s cannot be used for now; 'yodelctl mode xdp' says why",
			config->bypass.interface);
}

void announce(const struct daemon *daemon)
{
	const struct config *config = daemon->config;
	enum mode mode = daemon_mode(daemon);
	unsigned workers = daemon->hub->shard_count;

	for (unsigned i = 0; i < config->listener_count; i++)
		announce_listener(&config->listeners[i]);
	if (config->listener_count == 0)
		log_warning("there is no listener; set listen.echo or listen.chat");
	log_info("control on %s, for yodelctl%s", rpc_server_path(daemon->control),
		 *config->control_path ? " -s" : "");
	warn_about_bypass(daemon);
	if (config->engine.busy_poll_ns && !workers_busy_poll(daemon->workers))
		log_warning("server.busy_poll does nothing for sockets here; it needs Linux 6.9 or "
			    "later, with CONFIG_NET_RX_BUSY_POLL");
	log_info("yodeld " YODEL_VERSION " is ready in %s mode%s, with %u worker%s",
		 mode_names[mode], *daemon->fallback.text ? " after a fallback" : "", workers,
		 workers == 1 ? "" : "s");
}
