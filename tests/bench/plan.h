/* What the command line asks yodel-bench to do. */
#pragma once

#include <openssl/types.h>
#include <time.h>

#include "base/bytes.h"
#include "client/url.h"

#define PLAN_ROOM_MAX 256
#define PLAN_ROOMS_MAX 100000

enum workload {
	WORKLOAD_ECHO, /* every connection sends, and hears itself */
	WORKLOAD_FANOUT, /* one more connection sends, and all the others hear it */
	WORKLOAD_SINK, /* none sends, and the server sends unasked */
	WORKLOAD_PUBLISH, /* every connection sends, and the server acknowledges each message */
};

extern const char *const workload_names[4];

struct plan {
	enum workload workload;
	const struct protocol *protocol;
	const char *url_text;
	struct url url;
	struct bytes authority; /* the URL's host and port */
	const char *path; /* what follows them, which may be nothing */
	const char *publisher_text; /* NULL if fanout's publisher goes to `url` too */
	struct url publisher_url;
	char room[PLAN_ROOM_MAX + sizeof(".99999")];
	uint64_t rooms; /* how many take turns, each with a number after `room`; or 0 */
	SSL_CTX *tls; /* NULL unless the URL is tls:// */
	const char *ca_file; /* NULL for the system's authorities */
	const char *xdp_interface, *memif_socket; /* at most one, for raw frames; else NULL */

	uint64_t connections; /* that receive, or are acknowledged */
	uint64_t window; /* one sender's messages in flight */
	uint64_t size_bytes;
	uint64_t count; /* messages to send in all; UINT64_MAX for no limit */
	uint64_t duration_ns; /* NEVER for no limit */
	uint64_t rate; /* messages a second in all; 0 for a closed loop */
	uint64_t timeout_ns; /* after which a message is lost */
	uint64_t server_pid; /* or 0 */
	clockid_t server_clock; /* that process's CPU time */
	bool uses_fec, uses_gso, uses_uring, is_insecure, spins, prints_json;
};

/* Exits after --help and --version. Returns 0, or a negative errno: -EHOSTUNREACH for an unknown
 * host, and any other for a wrong call. */
int plan_parse(struct plan *plan, int argc, char **argv, struct error *error);
