/* Where clients arrive, and the service that they get there. */
#pragma once

#include "base/address.h"
#include "base/error.h"

#define LISTENERS_MAX 64
#define SERVICES_MAX 8

struct codec;
struct datagram;
struct shard;

struct service {
	const char *name; /* its key in [listen] */
	unsigned id; /* below SERVICES_MAX */
	bool is_admin; /* it must answer when the server takes no more clients */
	/* A drain lets its clients connect and refuses their requests, which even one that speaks
	 * TLS can read. */
	bool drains_by_request;
	const char *alpn; /* its names in a TLS handshake, each after a byte for its length */
	const struct codec *stream_codec; /* NULL if it is not offered on streams */
	/* NULL if it is not offered on datagrams. The datagram is borrowed for the call. */
	void (*receive)(struct shard *shard, const struct datagram *datagram);
	/* Optional: tells and ends the datagram sessions on these listeners, which are closing. */
	void (*dismiss)(struct shard *shard, uint64_t listeners);
	/* Optional: make and release shard->service_state[id]. Stopping ends its sessions. */
	int (*start)(struct shard *shard, struct error *error);
	void (*stop)(struct shard *shard);
};

enum listener_kind {
	LISTENER_TCP,
	LISTENER_UDP,
	LISTENER_UNIX,
};

/* Who may use rooms without a token. */
enum anonymous {
	ANONYMOUS_NONE,
	ANONYMOUS_LOCAL,
	ANONYMOUS_ALL,
};

/* Its slot outlives every worker, and goes to another listener only when nothing refers to it.
 * Until then only `url`, `anonymous` and the file's options change, and only between turns. */
struct listener {
	unsigned index; /* its slot, below LISTENERS_MAX */
	const char *url; /* as configured, for messages */
	const struct service *service;
	/* If not NULL, what comes first on each stream, and is no part of the service's bytes. Its
	 * input() consumes nothing until it can consume the whole. */
	const struct codec *preamble;
	enum listener_kind kind;
	bool is_secure; /* TLS or DTLS stands between its transport and its service */
	uint8_t layer_bytes; /* UDP: the most that DTLS adds to a datagram */
	enum anonymous anonymous;
	struct endpoint endpoint; /* TCP and UDP */
	bool address_is_foreign; /* a DPDK device's, which the kernel may not know */
	const char *path; /* Unix: a file, or @name */
	int file_mode, file_group; /* Unix: for the file; -1 leaves it as created */
};

struct listener_set {
	const struct listener *slots;
	uint64_t bits; /* one for each slot that is in the set */
};

static inline uint64_t listener_bit(unsigned index)
{
	return UINT64_C(1) << index;
}

static inline struct listener_set listeners_first(const struct listener *slots, unsigned count)
{
	return (struct listener_set){ slots, count < 64 ? listener_bit(count) - 1 : UINT64_MAX };
}

/* Declares `index` and walks it over the listeners whose bits were set in `bits` at the start. */
#define listeners_for_each(index, bits) \
	for (uint64_t index##_left = (bits), (index); \
	     index##_left && ((index) = (uint64_t)__builtin_ctzll(index##_left), true); \
	     index##_left &= index##_left - 1)

/* `is_local`: the client is on loopback or a Unix socket. */
static inline bool listener_admits_anonymous(const struct listener *listener, bool is_local)
{
	return listener->anonymous == ANONYMOUS_ALL ||
	       (listener->anonymous == ANONYMOUS_LOCAL && is_local);
}
