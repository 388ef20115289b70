/* Requests to JetStream. Each waits for its answer, for REQUEST_PATIENCE_NS at most, and goes to
 * the stream's leader, since another replica could be behind.
 *
 * Threading: any of the link's threads may call these, but no callback of a subscription.
 */
#pragma once

#include <jansson.h>

#include "cluster/link.h"

enum stream_index {
	STREAM_LOG,
	STREAM_LAST,
};

struct stream_name {
	char text[CLUSTER_STREAM_MAX + sizeof("-last")];
};

struct stream_name jetstream_name(const struct cluster *cluster, enum stream_index stream);

/* Sends `request`, which it takes and which may be NULL, to $JS.API.`verb`.NAME. Gives an answer
 * for the caller to release. Returns 0, -ENOENT if the stream or message is not there, -EINVAL if
 * JetStream refused for another reason, or -EAGAIN if there was no answer or no leader. Making
 * a stream can also give -EEXIST, -ENOTSUP for replicas on a lone server, or -EHOSTDOWN if too few
 * servers could take it. */
int jetstream_ask(struct cluster *cluster, const char *verb, enum stream_index stream,
		  json_t *request, json_t **answer, struct error *error);

/* Which message to get: the one with `sequence`; with a `subject` too, the first on it from there;
 * with only a subject, the last on it. A subject may have wildcards. */
struct lookup {
	const char *subject;
	uint64_t sequence;

	/* The answer: 0, or as for jetstream_ask(). The rest is set only with 0. */
	int status;
	struct stored {
		uint64_t sequence;
		uint64_t age_ns; /* by NATS's wall clock and ours */
		char *subject;
		struct bytes data;
	} found;
};

#define LOOKUPS_MAX 256

/* Sends up to LOOKUPS_MAX at once, and waits for them all. */
void jetstream_look_up(struct cluster *cluster, enum stream_index stream, struct lookup *lookups,
		       size_t count);
/* Frees what they found, if anything. */
void jetstream_release(struct lookup *lookups, size_t count);
