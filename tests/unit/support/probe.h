/* A session that tests drive through the core's own calls. Whatever the core tells it becomes a
 * line for rig_take():
 *
 *   ROOM#SEQUENCE TEXT      a message; "PATTERN>" comes first if a pattern matched it
 *   joined ROOM@SEQUENCE    with " gap" after it if the replay was refused
 *   +NAME, -NAME            presence
 *   refused: TEXT, closed: TEXT
 */
#pragma once

#include "core/member.h"
#include "tests/unit/support/rig.h"

struct rig_stream *probe_connect(struct rig *rig, unsigned worker);
/* Its session, on a shard that was told the time. */
struct session *probe_session(struct rig *rig, struct rig_stream *probe);

/* These settle the rig before they return. */
enum refusal probe_join_with(struct rig *rig, struct rig_stream *probe, const char *room,
			     struct join_request request);
/* A new session that is a member, and has taken its "joined" line. */
struct rig_stream *probe_member(struct rig *rig, unsigned worker, const char *room);
struct receipt probe_publish_with(struct rig *rig, struct rig_stream *probe,
				  struct publication publication);
struct receipt probe_publish(struct rig *rig, struct rig_stream *probe, const char *room,
			     const char *text);

/* Adds a message to the worker's draft, and takes no turn. */
void probe_draft(struct rig *rig, struct rig_stream *probe, const char *room, const char *text);

/* A text of `len` letters, which is valid until the next call. */
const char *probe_filler(size_t len);
