/* What is counted of shared rooms: by the workers, and by the link's own threads. */
#pragma once

/* clang-format off */
#define SHARED_ROOM_COUNTERS(X) \
	X(refused_cluster, "Requests about shared rooms that NATS could not serve") \
	X(closed_gap, "Members closed because their node could not fetch what it had missed")

#define CLUSTER_LINK_COUNTERS(X) \
	X(cluster_records_stored, "Records of this node's publishes that NATS acknowledged") \
	X(cluster_fences, "Times that this node asked NATS to settle a record that had no answer") \
	X(cluster_records_received, "Records that NATS sent to this node as it stored them") \
	X(cluster_records_fetched, "Records that this node missed, and fetched") \
	X(cluster_history_fetches, "Times that a room's history was fetched for a client") \
	X(cluster_disconnects, "Times that the connection to NATS was lost") \
	X(cluster_gaps, "Times that this node could not fetch what it had missed") \
	X(cluster_presence_repairs, "Times that this node asked another for its presence again, after a loss") \
	X(drop_cluster_presence, "Presence messages, members, watches and nodes dropped at a limit") \
	X(drop_cluster_presence_malformed, "Presence messages that this release cannot read") \
	X(drop_cluster_backlog, "Records dropped, to be fetched later, because this node was behind") \
	X(drop_cluster_malformed, "Records that this release cannot read")
/* clang-format on */
