/* Counters of the socket engines. */
#pragma once

#define SOCKET_COUNTERS(X) \
	X(refused_descriptors, "Connections refused because few file descriptors were left") \
	X(accept_pauses, "Times a listener rested because the kernel could not accept") \
	X(connections_handed_over, "New connections that a worker gave to a less loaded one") \
	X(closed_error, "Connections ended by a reset or another socket error") \
	X(proxy_headers, "PROXY headers accepted") \
	X(proxy_bad, "Connections ended for starting with something other than a PROXY header") \
	X(proxy_unfinished, "Connections that hung up or timed out before a whole PROXY header") \
	X(stream_short_sends, "Sends on a connection that the kernel did not take whole") \
	X(file_bytes_out, "Bytes of static files that the kernel sent with no copy through Yodel") \
	X(files_refused, "Files not opened, at limits.files or for lack of descriptors") \
	X(files_stalled, "Connections ended for taking nothing of a file for a minute") \
	X(file_errors, "Files that could not be read, or that shrank while they were sent") \
	X(udp_coalesced_in, "Datagrams that shared a receive with the one before them") \
	X(udp_coalesced, "Datagrams that shared a send with the one before them") \
	X(drop_udp_receive, "Datagrams that a UDP socket dropped, mostly for a full buffer") \
	X(drop_listener_removed, "Datagrams between workers when a reload removed their listener") \
	X(drop_udp_send_full, "Datagrams not sent because the socket's buffer was full") \
	X(drop_udp_too_large, "Datagrams not sent because of their size") \
	X(drop_udp_no_route, "Datagrams not sent for lack of a route between their addresses") \
	X(drop_udp_denied, "Datagrams not sent because the firewall or the kernel forbade it") \
	X(drop_udp_error, "Datagrams not sent for any other reason") \
	X(uring_buffers_empty, "Turns in which connections used up all of uring.buffers") \
	X(uring_overflows, "Times completions had to wait for room in their queue") \
	X(uring_stale_completions, "Completions that arrived after their connection had closed") \
	X(uring_throttles, "Times a flooding or paused connection was limited to a buffer a turn")
