/* Counters of the http service. */
#pragma once

#define HTTP_COUNTERS(X) \
	X(http_requests, "HTTP requests read whole") \
	X(http_errors, "HTTP responses with a status of 400 or above") \
	X(http_foreign_origins, "HTTP requests refused by http.origins") \
	X(http_pauses, "Times an HTTP client was paused because it was not reading") \
	X(http_event_streams, "Event streams opened")
