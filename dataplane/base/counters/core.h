/* Counters of sessions, rooms and the plain services. */
#pragma once

#define CORE_COUNTERS(X) \
	X(sessions_opened, "Connections and datagram sessions opened") \
	X(sessions_closed, "Connections and datagram sessions ended, for any reason") \
	X(sessions_refused, "Sessions refused at limits.connections") \
	X(refused_source_full, "Sessions and requests refused at limits.source_connections") \
	X(refused_draining, "Connections, datagram sessions and HTTP requests refused in a drain") \
	X(closed_drained, "Sessions closed by a drain") \
	X(closed_no_token, "Connections closed at limits.auth_time") \
	X(closed_idle, "Sessions closed because they were silent for too long") \
	X(closed_stalled, "Connections closed at limits.request_time") \
	X(closed_slow, "Members closed at limits.backlog") \
	X(closed_memory, "Sessions closed at limits.memory, or when an allocation failed") \
	X(closed_kicked, "Sessions closed by yodelctl kick") \
	X(closed_protocol, "Sessions closed because they broke their protocol") \
	X(stream_reads, "Reads that brought a connection's bytes") \
	X(stream_bytes_in, "Bytes received on connections") \
	X(stream_bytes_out, "Bytes sent on connections") \
	X(datagrams_in, "Datagrams received, by any path") \
	X(datagrams_out, "Datagrams handed to any path to send") \
	X(datagrams_handed_over, "Datagrams passed to the worker that has their session") \
	X(drop_handover_full, "Datagrams dropped because too many awaited their worker") \
	X(drop_bad_address, "Datagrams dropped for a broadcast, multicast or empty address") \
	X(drop_echo_loop, "Echo requests dropped because they came from a service's port") \
	X(echo_datagrams, "Datagrams echoed") \
	X(echo_pauses, "Times an echo client was paused because it was not reading") \
	X(joins, "Rooms and patterns joined") \
	X(resumes, "Joins that replayed all that they asked for") \
	X(gaps, "Joins that got a gap notice instead of a replay") \
	X(messages_published, "Messages accepted into a room") \
	X(messages_delivered, "Messages queued for a member") \
	X(messages_superseded, "Messages that a newer one replaced, for delivery = latest") \
	X(batches_published, "Runs of one publisher's messages that were ordered in one step") \
	X(batches_crossed, "Batches passed to another worker") \
	X(publisher_pauses, "Times a publisher was paused for lack of credit") \
	X(publish_rate_pauses, "Times a publisher was paused at limits.publish_rate") \
	X(refused_publish_rate, "HTTP publishes refused at limits.publish_rate") \
	X(drop_publish_rate, "Loose datagram publishes dropped at limits.publish_rate") \
	X(request_pauses, "Times a session was paused because costly requests had filled a turn") \
	X(catch_up_pauses, "Times a request waited for the messages that must come before it") \
	X(history_evicted, "Messages dropped from history at history.memory") \
	X(drop_presence, "Join and leave notices dropped because an allocation failed") \
	X(refused_denied, "Requests refused by auth.anonymous") \
	X(refused_bad_request, "Requests refused for a bad name or a room in the wrong state") \
	X(refused_too_large, "Messages and lines refused for their size") \
	X(refused_limit, "Requests refused at a limit on rooms, joins, patterns or memory") \
	X(worker_busy_ns, "Time that a worker spent on work, not spinning or sleeping") \
	X(worker_spin_ns, "Time that a worker spent polling and finding no work") \
	X(worker_sleep_ns, "Time that a worker spent blocked") \
	X(worker_sleeps, "Times a worker ran out of work and blocked")
