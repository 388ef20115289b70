/* Counters of WebSockets. */
#pragma once

#define WEBSOCKET_COUNTERS(X) \
	X(websocket_opened, "WebSocket handshakes completed") \
	X(websocket_pings, "Pings sent to WebSockets that were silent for http.heartbeat")
