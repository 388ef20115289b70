/* The NATS subjects of rooms: STREAM.AREA.SPACE.TOKENS, as in yodel.log.r.news%2E.sport_.
 *
 * A name is cut after each byte that is not a letter or a digit, up to SUBJECT_CUTS times, so that
 * a pattern such as news.* has a wildcard of its own. Such bytes are written as %XX, and the last
 * token ends in _, so that none is empty.
 */
#pragma once

#include "cluster/options.h"
#include "core/settings.h"
#include "core/space.h"

#define SUBJECT_CUTS 6

#define AREA_LOG "log" /* what the stream stores */
#define AREA_LIVE "live" /* where it publishes that again */
#define AREA_LAST "last" /* the stream of last values */
#define AREA_NODE "node" /* presence, which is not stored */

struct subject {
	char text[CLUSTER_STREAM_MAX + 32 + SUBJECT_CUTS + 3 * ROOM_NAME_MAX];
};

/* `area` has at most 16 bytes. A pattern gives a wildcard that covers every room that it matches.
 */
struct subject subject_of(const struct cluster_options *options, const char *area, enum space space,
			  struct bytes name);

/* What follows the area, in a subject that has one. It is the same for a room in every area. */
const char *subject_tail(const char *subject);
struct subject subject_in(const struct cluster_options *options, const char *area,
			  const char *tail);
