/* Counters of the filter. The control thread copies the XDP program's into the first worker's. */
#pragma once

#define FILTER_COUNTERS(X) \
	X(drop_xdp_denied, "Packets that the XDP program dropped for a deny rule") \
	X(drop_xdp_rate, "Packets that the XDP program dropped for filter.rate") \
	X(drop_filter_denied, "Datagrams and frames that a worker dropped for a deny rule") \
	X(drop_filter_rate, "Datagrams and frames that a worker dropped for filter.rate") \
	X(refused_filter_denied, "Connections and forwarded requests refused for a deny rule") \
	X(refused_filter_rate, "Connections and forwarded requests refused for filter.rate") \
	X(closed_filter, "Connections and sessions cut off because their source became denied") \
	X(filter_pauses, "Times a connection was left unread for filter.rate")
