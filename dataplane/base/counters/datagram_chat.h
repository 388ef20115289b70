/* Counters of chat on datagrams. */
#pragma once

#define DATAGRAM_CHAT_COUNTERS(X)
