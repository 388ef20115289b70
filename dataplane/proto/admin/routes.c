#include "proto/admin/routes.h"
#include "proto/admin/dashboard.h"

#include <stdio.h>

#include "base/ascii.h"
#include "proto/admin/metrics.h"
#include "proto/admin/sample.h"
#include "proto/http/response.h"
#include "proto/http/server.h"
#include "proto/http/trust.h"

typedef void document_writer(struct writer *out, const struct figures *figures);

static void send_fresh(const struct http_request *request, enum llhttp_status status,
		       const char *type, struct bytes body)
{
	struct http_response response;

	http_response_start(&response, request, status);
	http_response_guard(&response);
	http_response_send(&response, type, body);
}

static void send_document(const struct http_request *request, const char *type,
			  document_writer *write)
{
	struct shard *shard = http_session(request)->shard;
	uint8_t *buffer = heap_alloc(&shard->heap, DOCUMENT_MAX);
	struct writer out = writer_over(buffer, buffer ? DOCUMENT_MAX : 0);
	struct figures figures;

	figures_read(&figures, shard->hub, shard->settings, shard->now_ns);
	write(&out, &figures);
	if (writer_fits(&out))
		send_fresh(request, HTTP_STATUS_OK, type, writer_bytes(&out));
	else
		http_refuse(http_session(request), request->manner, REFUSAL_NO_MEMORY);
	heap_free(&shard->heap, buffer);
}

/* It names no room or client, and scrapers come by any name, so any Host will do. */
static void send_metrics(struct http_request *request)
{
	send_document(request, METRICS_TYPE, metrics_write);
}

static bool lists_name(const char *names, struct bytes name)
{
	for (struct bytes rest = bytes_of_text(names ? names : ""); rest.len;)
		if (ascii_equal(ascii_trim(ascii_split(&rest, ' ')), name) && name.len)
			return true;
	return false;
}

/* A stranger's page could have its own name resolve to this address, and would then be of the same
 * origin. So a name counts only if the operator has listed it. */
static void send_sample(struct http_request *request)
{
	const struct settings *settings = http_session(request)->shard->settings;

	if (request->origin != HTTP_ORIGIN_OWN)
		http_fail(request, HTTP_STATUS_FORBIDDEN,
			  "only the dashboard's own page may read the sample");
	else if (http_host_is_fixed(request) ||
		 lists_name(settings->admin_hosts, http_host_name(request)))
		send_document(request, HTTP_JSON, sample_write);
	else
		http_fail(request, HTTP_STATUS_FORBIDDEN,
			  "this host's name is not in admin.hosts; add it, or use the address");
}

static void report_health(struct http_request *request)
{
	const struct shard *shard = http_session(request)->shard;
	char cause[32];

	for (unsigned i = 0; i < shard->hub->shard_count; i++) {
		if (vitals_is_stuck(shard->hub, i, shard->now_ns)) {
			snprintf(cause, sizeof(cause), "worker %u is stuck", i);
			http_fail(request, HTTP_STATUS_SERVICE_UNAVAILABLE, cause);
			return;
		}
	}
	if (!http_fail_if_draining(request))
		send_fresh(request, HTTP_STATUS_OK, "text/plain", bytes_of_text("ok"));
}

static const struct http_route routes[] = {
	{ HTTP_GET, "/healthz", .handle = report_health },
	{ HTTP_GET, "/metrics", .handle = send_metrics },
	{ HTTP_GET, "/sample", .handle = send_sample },
	DASHBOARD_ROUTES,
	{ 0 },
};

static size_t serve(struct stream *stream, struct bytes input, bool at_end)
{
	return http_serve(routes, stream, input, at_end);
}

const struct codec admin_codec = {
	.turn_away = http_turn_away,
	.input = serve,
	.times_requests = true,
	.farewell = http_farewell,
};
