#include "cluster/jetstream.h"

#include <errno.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/json_guard.h"
#include "cluster/connection.h"

/* NATS drops a client that has 64M unread, and an answer is a third larger than its message. */
#define ANSWERS_OUT_BYTES (24 * MIB)
/* How often a wait looks whether it is in vain. */
#define WAIT_SLICE_MS 50
#define GET_VERB "STREAM.MSG.GET"

struct api_subject {
	char text[64 + sizeof(struct stream_name)];
};

struct stream_name jetstream_name(const struct cluster *cluster, enum stream_index stream)
{
	struct stream_name name;

	snprintf(name.text, sizeof(name.text), "%s%s", cluster->options->stream,
		 stream == STREAM_LAST ? "-last" : "");
	return name;
}

static struct api_subject api_subject(const struct cluster *cluster, const char *verb,
				      enum stream_index stream)
{
	struct api_subject subject;

	snprintf(subject.text, sizeof(subject.text), "$JS.API.%s.%s", verb,
		 jetstream_name(cluster, stream).text);
	return subject;
}

static int status_of(json_int_t code, json_int_t http_code)
{
	switch (code) {
	case JSStreamNotFoundErr:
	case JSNoMessageFoundErr:
		return -ENOENT;
	case JSStreamNameExistErr:
		return -EEXIST;
	case JSStreamReplicasNotSupportedErr:
		return -ENOTSUP;
	case JSClusterNoPeersErr:
	case JSInsufficientResourcesErr:
		return -EHOSTDOWN;
	case JSNotEnabledErr:
	case JSNotEnabledForAccountErr:
		return -EINVAL;
	case JSClusterNotAssignedErr:
	case JSClusterNotLeaderErr:
	case JSStreamOfflineErr:
		return -EAGAIN;
	default:
		return http_code == 503 ? -EAGAIN : -EINVAL;
	}
}

/* NULL if it is not JSON, or memory ran out. */
static json_t *parse_reply(natsMsg *reply)
{
	json_auto_t *body = NULL;

	json_guard_begin();
	body = json_loadb(natsMsg_GetData(reply), (size_t)natsMsg_GetDataLength(reply), 0, NULL);
	return json_guard_end() ? json_incref(body) : NULL;
}

/* Takes the reply. */
static int read_reply(natsMsg *reply, json_t **answer, struct error *error)
{
	json_t *body = parse_reply(reply);
	const json_t *failure = json_object_get(body, "error");
	int status;

	natsMsg_Destroy(reply);
	if (!body)
		return error_set(error, -EAGAIN, "JetStream's answer is not JSON");
	if (!failure) {
		*answer = body;
		return 0;
	}
	status = status_of(json_integer_value(json_object_get(failure, "err_code")),
			   json_integer_value(json_object_get(failure, "code")));
	error_format(error, "JetStream says: %.200s",
		     json_string_value(json_object_get(failure, "description")) ?: "no");
	json_decref(body);
	return status;
}

/* Takes the request. */
static int exchange(struct cluster *cluster, const char *subject, json_t *request, natsMsg **reply,
		    struct error *error)
{
	char *text = request ? json_dumps(request, JSON_COMPACT) : NULL;
	natsStatus status = NATS_CONNECTION_DISCONNECTED;

	json_decref(request);
	if (cluster->is_connected && !cluster->is_stopping)
		status = natsConnection_RequestString(reply, cluster->nats, subject, text ?: "",
						      REQUEST_PATIENCE_NS / NS_PER_MS);
	free(text);
	if (status == NATS_OK)
		return 0;
	if (status == NATS_NO_RESPONDERS)
		return error_set(error, -EAGAIN,
				 "NATS has no JetStream to answer; start nats-server with -js");
	return connection_check(cluster, error)
		       ?: error_set(error, -EAGAIN,
				    "JetStream does not answer; it may be choosing a leader, or "
				    "have lost most of its servers");
}

int jetstream_ask(struct cluster *cluster, const char *verb, enum stream_index stream,
		  json_t *request, json_t **answer, struct error *error)
{
	natsMsg *reply = NULL;

	return exchange(cluster, api_subject(cluster, verb, stream).text, request, &reply, error)
		       ?: read_reply(reply, answer, error);
}

static json_t *request_for(const struct lookup *lookup)
{
	if (!lookup->sequence)
		return json_pack("{ss*}", "last_by_subj", lookup->subject);
	return json_pack("{sIss*}", "seq", (json_int_t)lookup->sequence, "next_by_subj",
			 lookup->subject);
}

/* NATS writes times in UTC, as in 2025-01-31T12:00:00.123456789Z. */
static uint64_t age_of(const char *text)
{
	struct tm parts = { 0 };
	const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
	struct timespec now;
	int64_t age_ns, unit_ns = NS_PER_S;

	if (!rest)
		return 0;
	clock_gettime(CLOCK_REALTIME, &now);
	age_ns = (now.tv_sec - timegm(&parts)) * unit_ns + now.tv_nsec;
	for (rest += *rest == '.'; *rest >= '0' && *rest <= '9'; rest++)
		age_ns -= (*rest - '0') * (unit_ns /= 10);
	return (uint64_t)MAX(age_ns, 0);
}

/* The data follows the subject in one allocation. */
static int read_found(json_t *answer, struct stored *found)
{
	const char *subject, *time, *coded = "";
	size_t coded_len = 0, subject_size;
	json_int_t sequence;
	uint8_t *data;
	int len;

	if (json_unpack(answer, "{s{ss sI ss s?s%}}", "message", "subject", &subject, "seq",
			&sequence, "time", &time, "data", &coded, &coded_len))
		return -EINVAL;
	subject_size = strlen(subject) + 1;
	found->subject = malloc(subject_size + coded_len / 4 * 3);
	if (!found->subject)
		return -EAGAIN;
	data = mempcpy(found->subject, subject, subject_size);
	len = EVP_DecodeBlock(data, (const uint8_t *)coded, (int)coded_len);
	while (len > 0 && coded[--coded_len] == '=')
		len--;
	found->sequence = (uint64_t)sequence;
	found->age_ns = age_of(time);
	found->data = bytes_of(data, (size_t)MAX(len, 0));
	return 0;
}

/* Takes the reply. */
static void settle(struct lookup *lookup, natsMsg *reply)
{
	struct error unused;
	json_t *answer = NULL;

	lookup->status = read_reply(reply, &answer, &unused) ?: read_found(answer, &lookup->found);
	json_decref(answer);
}

/* Lookups on their way. Each is answered on the inbox, a dot and its index. */
struct pipeline {
	struct cluster *cluster;
	struct api_subject subject;
	struct lookup *lookups;
	size_t sent, answered;
	natsInbox *inbox;
	natsSubscription *answers;
};

static bool send_next(struct pipeline *pipeline)
{
	json_t *request = request_for(&pipeline->lookups[pipeline->sent]);
	char *text = json_dumps(request, JSON_COMPACT), reply_to[128];
	bool is_sent;

	snprintf(reply_to, sizeof(reply_to), "%s.%zu", pipeline->inbox, pipeline->sent++);
	is_sent = text && natsConnection_PublishRequestString(pipeline->cluster->nats,
							      pipeline->subject.text, reply_to,
							      text) == NATS_OK;
	free(text);
	json_decref(request);
	return is_sent;
}

static bool take_next(struct pipeline *pipeline)
{
	const struct cluster *cluster = pipeline->cluster;
	uint64_t deadline_ns = clock_now_ns() + REQUEST_PATIENCE_NS;
	natsStatus status = NATS_TIMEOUT;
	natsMsg *reply = NULL;
	size_t index;

	while (status == NATS_TIMEOUT && cluster->is_connected && !cluster->is_stopping &&
	       clock_now_ns() < deadline_ns)
		status = natsSubscription_NextMsg(&reply, pipeline->answers, WAIT_SLICE_MS);
	if (status)
		return false;
	index = strtoul(strrchr(natsMsg_GetSubject(reply), '.') + 1, NULL, 10);
	if (index >= pipeline->sent || pipeline->lookups[index].status != -EAGAIN) {
		natsMsg_Destroy(reply);
		return true;
	}
	settle(&pipeline->lookups[index], reply);
	pipeline->answered++;
	return true;
}

static void run_pipeline(struct pipeline *pipeline, size_t count)
{
	natsConnection *nats = pipeline->cluster->nats;
	size_t largest = (size_t)MAX(natsConnection_GetMaxPayload(nats), 1);
	size_t window = MAX(ANSWERS_OUT_BYTES / largest, 1);
	bool goes_on = natsInbox_Create(&pipeline->inbox) == NATS_OK;
	char wildcard[128];

	snprintf(wildcard, sizeof(wildcard), "%s.*", goes_on ? pipeline->inbox : "");
	goes_on = goes_on && !natsConnection_SubscribeSync(&pipeline->answers, nats, wildcard);
	while (goes_on && pipeline->answered < count)
		goes_on = pipeline->sent < MIN(count, pipeline->answered + window)
				  ? send_next(pipeline)
				  : take_next(pipeline);
	natsSubscription_Destroy(pipeline->answers);
	natsInbox_Destroy(pipeline->inbox);
}

void jetstream_look_up(struct cluster *cluster, enum stream_index stream, struct lookup *lookups,
		       size_t count)
{
	struct pipeline pipeline = { .cluster = cluster,
				     .subject = api_subject(cluster, GET_VERB, stream),
				     .lookups = lookups };
	struct error unused;
	natsMsg *reply = NULL;

	for (size_t i = 0; i < count; i++) {
		lookups[i].status = -EAGAIN;
		lookups[i].found = (struct stored){ 0 };
	}
	/* A subscription is news to every server, which a single answer is not worth. */
	if (count == 1 &&
	    !exchange(cluster, pipeline.subject.text, request_for(lookups), &reply, &unused))
		settle(lookups, reply);
	else if (count > 1 && cluster->is_connected && !cluster->is_stopping)
		run_pipeline(&pipeline, count);
}

void jetstream_release(struct lookup *lookups, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(lookups[i].found.subject);
		lookups[i].found = (struct stored){ 0 };
	}
}
