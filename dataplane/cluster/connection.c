#include "cluster/connection.h"

#include <errno.h>
#include <inttypes.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cluster/login.h"

/* libnats holds its lock while it dials. A probe holds nothing, and can afford to be sure. */
#define DIAL_PATIENCE_MS 1000
#define PROBE_PATIENCE_MS 2000
#define REDIAL_PAUSE_MS 100
#define REJECTED_PAUSE_MS 1000
/* A silent server is given up at the third tick. */
#define PING_PERIOD_MS 1000
#define PINGS_UNANSWERED 2
#define WRITE_PATIENCE_MS 3000
#define CLOSE_PATIENCE_MS 5000

/* What max_payload must hold: presence's longest answer, and a message's names and headers. */
#define PRESENCE_PAYLOAD_BYTES (600 * KIB)
#define MESSAGE_WRAPPING_BYTES (3 * KIB)

/* Nothing can listen there. */
#define DEAD_END_URL "nats://127.0.0.1:0"

#define UNREACHABLE "no server in cluster.nats can be reached"

/* libnats follows a cause with the place in its source. */
static struct error last_cause(natsStatus status)
{
	const char *text = nats_GetLastError(NULL), *place_end;
	struct error cause;

	if (!text || !*text)
		text = natsStatus_GetText(status);
	place_end = *text == '(' ? strstr(text, "): ") : NULL;
	error_format(&cause, "%.200s", place_end ? place_end + strlen("): ") : text);
	return cause;
}

/* TLS 1.3 refuses a client only after the handshake. libnats takes that for a hang-up or for
 * nonsense, but leaves the alert with OpenSSL. */
static const char *take_tls_alert(void)
{
	for (unsigned long code; (code = ERR_get_error());)
		if (ERR_GET_LIB(code) == ERR_LIB_SSL && !ERR_COMMON_ERROR(code) &&
		    ERR_GET_REASON(code) >= SSL_AD_REASON_OFFSET)
			return ERR_reason_error_string(code);
	return NULL;
}

/* Gives -EAGAIN, and no text, unless the server was there to refuse. */
static int explain(natsStatus status, struct error *error)
{
	struct error cause = last_cause(status);
	const char *alert = take_tls_alert();

	if (status == NATS_OK)
		return 0;
	if (status == NATS_CONNECTION_AUTH_FAILED || status == NATS_NOT_PERMITTED)
		return error_set(error, -EACCES,
				 "NATS rejects this node's credentials: %s; check the user and "
				 "password or token in cluster.nats, or cluster.credentials",
				 cause.text);
	if (status == NATS_SECURE_CONNECTION_WANTED)
		return error_set(error, -EACCES,
				 "NATS offers no TLS, which a tls:// URL, cluster.ca or "
				 "cluster.cert asks for; turn it on there, or use nats:// alone");
	if (alert || status == NATS_SSL_ERROR || status == NATS_SECURE_CONNECTION_REQUIRED ||
	    (status == NATS_IO_ERROR && strstr(cause.text, "SSL")))
		return error_set(error, -EACCES,
				 "TLS with NATS failed: %s; check cluster.ca, cluster.cert and "
				 "cluster.key, and that the server's certificate names its host",
				 alert ?: cause.text);
	return -EAGAIN;
}

static int refuse_options(natsStatus status, struct error *error)
{
	return error_set(error, -EINVAL, "libnats cannot be set up: %s",
			 natsStatus_GetText(status));
}

static void ignore_error(UNUSED natsConnection *nats, UNUSED natsSubscription *subscription,
			 UNUSED natsStatus status, UNUSED void *context)
{
}

/* All that it takes to be let in. The caller destroys `*made`, even after a failure. */
static int make_options(const struct cluster_options *options, natsOptions **made,
			struct error *error)
{
	natsStatus status = natsOptions_Create(made);

	status = status ?: natsOptions_SetName(*made, options->name);
	status = status ?: natsOptions_SetTimeout(*made, DIAL_PATIENCE_MS);
	status = status ?: natsOptions_SetSecure(*made, options->needs_tls);
	/* With no handler, libnats prints to stderr. */
	status = status ?: natsOptions_SetErrorHandler(*made, ignore_error, NULL);
	return status ? refuse_options(status, error) : login_load(*made, options, error);
}

static int probe_server(const struct cluster *cluster, unsigned index, struct error *error)
{
	natsOptions *options = NULL;
	natsConnection *nats = NULL;
	int status = make_options(cluster->options, &options, error);

	if (!status) {
		natsOptions_SetTimeout(options, PROBE_PATIENCE_MS);
		ERR_clear_error();
		status = explain(natsOptions_SetURL(options, cluster->options->urls[index])
					 ?: natsConnection_Connect(&nats, options),
				 error);
	}
	natsConnection_Destroy(nats);
	natsOptions_Destroy(options);
	return status;
}

/* libnats never says why it fails to connect in the background, so throwaway connections ask.
 * Returns 0 if any server lets this node in, -EAGAIN if none answers, or else the refusal. */
static int probe(struct cluster *cluster, struct error *error)
{
	int status = error_set(error, -EAGAIN, UNREACHABLE);

	for (unsigned i = 0; i < cluster->options->url_count && !cluster->is_stopping; i++) {
		struct error cause;
		int outcome = probe_server(cluster, i, &cause);

		if (outcome == 0)
			return 0;
		if (outcome != -EAGAIN)
			status = error_set(error, outcome, "%s", cause.text);
	}
	pthread_mutex_lock(&cluster->health.lock);
	cluster->health.absence = *error;
	pthread_mutex_unlock(&cluster->health.lock);
	return status;
}

/* Between two rounds of the servers. libnats gives up for good once a server has rejected it
 * twice, so it is kept here until it would be let in. */
static int64_t await_welcome(UNUSED natsConnection *nats, int round, void *context)
{
	struct cluster *cluster = context;
	struct error error;

	while (!cluster->is_stopping && probe(cluster, &error) == -EACCES)
		for (int ms = 0; ms < REJECTED_PAUSE_MS && !cluster->is_stopping;
		     ms += REDIAL_PAUSE_MS)
			nats_Sleep(REDIAL_PAUSE_MS);
	return round > 1 ? REDIAL_PAUSE_MS : 0;
}

static void interrupt(struct cluster *cluster)
{
	cluster->interruptions++;
	cluster->uplink.ring(&cluster->uplink, (1U << DESK_COUNT) - 1);
}

static struct server_text server_of(natsConnection *nats)
{
	struct server_text server = { "" };
	char url[4096] = "";
	const char *host;

	natsConnection_GetConnectedUrl(nats, url, sizeof(url));
	host = strrchr(url, '@') ?: strrchr(url, '/');
	snprintf(server.text, sizeof(server.text), "%.300s", host ? host + 1 : url);
	return server;
}

static void note_server(struct cluster *cluster, struct server_text server, const char *absence)
{
	pthread_mutex_lock(&cluster->health.lock);
	cluster->health.server = server;
	error_format(&cluster->health.absence, "%s", absence);
	cluster->is_connected = *server.text;
	pthread_mutex_unlock(&cluster->health.lock);
}

/* Neither is a refusal, since all that is smaller works. */
static void judge_payload(struct cluster *cluster, uint64_t payload)
{
	uint64_t message = cluster->host.message_bytes;
	uint64_t needed = MAX(message + MESSAGE_WRAPPING_BYTES, PRESENCE_PAYLOAD_BYTES);

	if (!payload || atomic_exchange(&cluster->judged_payload, payload) == payload)
		return;
	if (payload < PRESENCE_PAYLOAD_BYTES)
		log_warning("NATS's max_payload is %s and presence needs %s, so lists and notices "
			    "of shared rooms can fail; set max_payload to %" PRIu64 " or more",
			    units_size_text(payload).text,
			    units_size_text(PRESENCE_PAYLOAD_BYTES).text, needed);
	if (payload < message + MESSAGE_WRAPPING_BYTES)
		log_warning("NATS's max_payload is %s and limits.message is %s, so shared rooms "
			    "refuse the largest messages; set max_payload to %" PRIu64
			    " or more, or lower limits.message",
			    units_size_text(payload).text, units_size_text(message).text, needed);
}

static void on_connect(natsConnection *nats, void *context)
{
	struct server_text server = server_of(nats);

	note_server(context, server, UNREACHABLE);
	if (*server.text) {
		log_info("connected to NATS at %s", server.text);
		judge_payload(context, (uint64_t)natsConnection_GetMaxPayload(nats));
	}
	interrupt(context);
}

static void lose(struct cluster *cluster, const char *absence)
{
	note_server(cluster, (struct server_text){ "" }, absence);
	cluster->epoch = 0;
	interrupt(cluster);
}

static void on_disconnect(UNUSED natsConnection *nats, void *context)
{
	struct cluster *cluster = context;

	if (!cluster->is_stopping)
		cluster_count(cluster, cluster_disconnects, 1);
	lose(cluster, "the connection to NATS was lost");
}

static void on_close(natsConnection *nats, void *context)
{
	const char *cause = NULL;
	struct error absence;

	natsConnection_GetLastError(nats, &cause);
	error_format(&absence,
		     "NATS has ended the connection for good: %s; mend that, and then run "
		     "'yodelctl upgrade' or restart",
		     cause && *cause ? cause : "it gave no cause");
	lose(context, absence.text);
}

static void on_error(natsConnection *nats, UNUSED natsSubscription *subscription, natsStatus status,
		     void *context)
{
	const char *cause = NULL;

	if (status == NATS_SLOW_CONSUMER) {
		interrupt(context);
		return;
	}
	natsConnection_GetLastError(nats, &cause);
	log_warning("NATS reports: %.300s", cause && *cause ? cause : natsStatus_GetText(status));
}

static natsStatus make_lasting(natsOptions *options, struct cluster *cluster)
{
	natsStatus status = natsOptions_SetMaxReconnect(options, -1);

	status = status ?: natsOptions_SetCustomReconnectDelay(options, await_welcome, cluster);
	status = status ?: natsOptions_SetPingInterval(options, PING_PERIOD_MS);
	status = status ?: natsOptions_SetMaxPingsOut(options, PINGS_UNANSWERED);
	status = status ?: natsOptions_SetWriteDeadline(options, WRITE_PATIENCE_MS);
	/* The desks keep what is unanswered, and know when to give it up. 0 would mean 8M. */
	status = status ?: natsOptions_SetReconnectBufSize(options, 1);
	status = status ?: natsOptions_SetFailRequestsOnDisconnect(options, true);
	status = status ?: natsOptions_SetSendAsap(options, true);
	status = status ?: natsOptions_UseGlobalMessageDelivery(options, true);
	status = status ?: natsOptions_SetDisconnectedCB(options, on_disconnect, cluster);
	status = status ?: natsOptions_SetReconnectedCB(options, on_connect, cluster);
	status = status ?: natsOptions_SetClosedCB(options, on_close, cluster);
	status = status ?: natsOptions_SetErrorHandler(options, on_error, cluster);
	return status ?: natsOptions_SetRetryOnFailedConnect(options, true, on_connect, cluster);
}

/* libnats gives up for good if, in its first round, the last server takes the connection and then
 * fails to greet, as a frozen one or a proxy does. So the last is one that cannot take it, and the
 * nodes are spread over the others here. */
static natsStatus list_servers(natsOptions *options, const struct cluster *cluster)
{
	unsigned count = cluster->options->url_count, first = arc4random_uniform(count);
	const char *urls[CLUSTER_SERVERS_MAX + 1];

	for (unsigned i = 0; i < count; i++)
		urls[i] = cluster->options->urls[(first + i) % count];
	urls[count] = DEAD_END_URL;
	return natsOptions_SetServers(options, urls, (int)count + 1)
		       ?: natsOptions_SetNoRandomize(options, true);
}

static int dial(struct cluster *cluster, natsOptions *options, struct error *error)
{
	natsStatus status = list_servers(options, cluster) ?: make_lasting(options, cluster);

	status = status ?: natsConnection_Connect(&cluster->nats, options);
	if (status == NATS_OK)
		on_connect(cluster->nats, cluster);
	else if (status != NATS_NOT_YET_CONNECTED)
		return refuse_options(status, error);
	return 0;
}

int connection_open(struct cluster *cluster, struct error *error)
{
	natsOptions *options = NULL;
	int status;

	error_format(&cluster->health.absence, UNREACHABLE);
	status = probe(cluster, error);
	if (status && status != -EAGAIN)
		return status;
	status = make_options(cluster->options, &options, error) ?: dial(cluster, options, error);
	natsOptions_Destroy(options);
	return status;
}

static void on_callbacks_done(void *cluster)
{
	sem_post(&((struct cluster *)cluster)->callbacks_done);
}

/* A subscription's callback can still run after it has ended. One thread runs them all in order,
 * so once a later subscription has ended too, none does. */
static void await_callbacks(struct cluster *cluster)
{
	struct timespec deadline = clock_timespec(clock_now_ns() + CLOSE_PATIENCE_MS * NS_PER_MS);
	natsSubscription *marker = NULL;
	natsInbox *subject = NULL;
	natsStatus status = natsInbox_Create(&subject);

	sem_init(&cluster->callbacks_done, 0, 0);
	status = status
			 ?: natsConnection_Subscribe(&marker, cluster->nats, subject,
						     arrivals_receive, cluster);
	status = status ?: natsSubscription_SetOnCompleteCB(marker, on_callbacks_done, cluster);
	natsSubscription_Destroy(marker);
	natsInbox_Destroy(subject);
	if (status == NATS_OK)
		sem_clockwait(&cluster->callbacks_done, CLOCK_MONOTONIC, &deadline);
}

/* A message can be freed only while libnats runs. */
void connection_close(struct cluster *cluster)
{
	if (cluster->nats)
		await_callbacks(cluster);
	arrivals_drop_all(&cluster->arrivals);
	arrivals_drop_all(&cluster->presence_arrivals);
	natsConnection_Destroy(cluster->nats);
	cluster->nats = NULL;
	nats_CloseAndWait(CLOSE_PATIENCE_MS);
}

int connection_check(struct cluster *cluster, struct error *error)
{
	if (cluster->is_connected)
		return 0;
	pthread_mutex_lock(&cluster->health.lock);
	*error = cluster->health.absence;
	pthread_mutex_unlock(&cluster->health.lock);
	return -EAGAIN;
}

int connection_count_servers(struct cluster *cluster)
{
	char **urls = NULL;
	int count = 0;

	natsConnection_GetServers(cluster->nats, &urls, &count);
	for (int i = 0; i < count; i++)
		free(urls[i]);
	free(urls);
	return count - 1; /* for the dead end */
}
