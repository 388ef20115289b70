/* limits.publish_rate and limits.publish_burst.
 *
 * Each publish moves on by one interval the time up to which its publisher has paid, and that may
 * be at most a burst ahead. A session has a record of that time only while it lies ahead, so an
 * idle one pays nothing for the limit.
 *
 * Threading: a session's record belongs to its worker, and all workers share those of sources.
 */
#pragma once

#include "core/session.h"

/* Its interval is 100 ns, so rounding that to whole nanoseconds errs by at most 1%. */
#define PUBLISH_RATE_MAX 10000000

/* Forgets a session that is being destroyed. */
void pace_forget(struct session *session);

/* The rest is only for a rate that is not 0. */

/* Whether the session may publish now. */
bool pace_allows(struct session *session);
/* For one that may not: has its transport's resume() called when it may. */
void pace_resume_when_due(struct session *session);
/* For each publish. False when out of memory. */
bool pace_charge(struct session *session);

/* For a protocol whose connections come and go with each publish, or carry many clients': charges
 * the source, or counts and gives the refusal. */
enum refusal pace_charge_source(struct shard *shard, const struct ip *source);
