/* The screen: the filter in software, for what no XDP program has seen. A rule that denies is
 * applied to everything, since doing that twice does no harm; filter/meter.h says how nothing is
 * counted or charged twice. With no rule and no rate, each check is one test of a flag.
 *
 * Threading: a screen is part of a shard.
 */
#pragma once

#include "base/address.h"
#include "base/bytes.h"
#include "core/timer.h"

struct listener;
struct shard;

/* All borrowed, until the worker adopts another. */
struct screen_policy {
	bool is_on; /* there is a rule or a rate */
	bool is_in_xdp; /* so what comes by AF_XDP has been judged */
	const struct rules *rules;
	const struct guards *guards;
	struct meter *meter;
};

struct screen {
	struct screen_policy policy;
	struct timer review_timer;
	uint64_t unreviewed; /* sessions, from the first, that the rules may now deny */
};

enum verdict {
	VERDICT_PASS,
	VERDICT_DENIED,
	VERDICT_OVER_RATE,
};

void screen_init(struct screen *screen);
/* Between two turns. In the next turns, the sessions of sources that are now denied are ended. */
void screen_adopt(struct shard *shard, const struct screen_policy *policy);
/* Starts that review anew. It also puts each session to access_review(), and to new time limits. */
void screen_review_sessions(struct shard *shard);

/* For a transport's review(). Counts a session as cut off if it returns true. */
bool screen_cuts_off(struct shard *shard, const struct ip *source);

/* The rest is only for a policy that is on. These four count what they refuse. */

/* For a socket. */
bool screen_admits_datagram(struct shard *shard, const struct ip *source);
/* For a port with no XDP program before it: a datagram that it has found a listener for, and any
 * frame that it would give to the kernel. */
bool screen_admits_bypassed(struct shard *shard, const struct ip *source);
bool screen_admits_frame(struct shard *shard, struct bytes frame);
/* A new connection, or a client that a proxy names. A proxy is exempt from the rate. */
enum verdict screen_judge_client(struct shard *shard, const struct ip *client, bool is_proxy);

/* One read from a connection. */
enum verdict screen_judge_input(struct shard *shard, const struct ip *client);
/* For a read that was over the rate: tries again to pay for it, and says when to try next. */
bool screen_settle_input(struct shard *shard, const struct ip *client);
uint64_t screen_retry_ns(const struct shard *shard);
