/* Counters of the socket engines. */
#pragma once

#define SOCKET_COUNTERS(X)
