/* How fast a link may send: its round trip, a window of packets in flight, and a pace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CONGESTION_WINDOW_INITIAL 32
/* Enough packets follow a lost one to show its loss, so a link that loses at random, as a radio
 * does, is still repaired in a round trip and not by timeouts. */
#define CONGESTION_WINDOW_MIN 8

struct congestion {
	uint64_t pace_ns; /* the next packet is not due before this */
	uint64_t backed_off_ns; /* what was sent until then says nothing about the present window */
	uint32_t rtt_ns, rtt_spread_ns; /* smoothed, as in RFC 6298 */
	uint32_t rtt_min_ns; /* 0 until one is measured */
	uint16_t window, threshold; /* below the threshold, the window doubles each round trip */
	uint16_t growth; /* packets acknowledged since the window last grew */
};

void congestion_init(struct congestion *congestion);
void congestion_measure(struct congestion *congestion, uint64_t rtt_ns);

void congestion_on_sent(struct congestion *congestion, uint64_t now_ns);
/* `in_flight` is how many packets there were before the acknowledgement came. */
void congestion_on_acked(struct congestion *congestion, uint64_t sent_ns, unsigned in_flight);
void congestion_on_lost(struct congestion *congestion, uint64_t sent_ns, uint64_t now_ns);
/* Probe after probe has gone unanswered. */
void congestion_on_silence(struct congestion *congestion);

/* How long a packet may be outstanding once a later one has been acknowledged. */
uint64_t congestion_loss_delay_ns(const struct congestion *congestion);
/* How long to wait for any acknowledgement, after `probes` that drew none. */
uint64_t congestion_probe_delay_ns(const struct congestion *congestion, unsigned probes);
