#include "proto/datagram/congestion.h"

#include "base/macros.h"
#include "proto/datagram/wire.h"

#define RTT_INITIAL_NS (50 * NS_PER_MS)
#define RTT_MAX_NS (2 * NS_PER_S)
#define TICK_NS NS_PER_MS /* of the owners' timers */
#define PROBE_DELAY_MAX_NS NS_PER_S
#define PROBE_DOUBLINGS_MAX 10 /* from one tick to that maximum */
#define BURST_PACKETS 16

void congestion_init(struct congestion *congestion)
{
	*congestion = (struct congestion){ .rtt_ns = RTT_INITIAL_NS,
					   .rtt_spread_ns = RTT_INITIAL_NS / 2,
					   .window = CONGESTION_WINDOW_INITIAL,
					   .threshold = WIRE_WINDOW };
}

void congestion_measure(struct congestion *congestion, uint64_t rtt_ns)
{
	int64_t sample = (int64_t)MAX(MIN(rtt_ns, RTT_MAX_NS), 1);
	int64_t error = sample - congestion->rtt_ns;

	if (!congestion->rtt_min_ns) {
		congestion->rtt_ns = congestion->rtt_min_ns = (uint32_t)sample;
		congestion->rtt_spread_ns = (uint32_t)sample / 2;
		return;
	}
	congestion->rtt_min_ns = (uint32_t)MIN(congestion->rtt_min_ns, sample);
	congestion->rtt_spread_ns += (MAX(error, -error) - congestion->rtt_spread_ns) / 4;
	congestion->rtt_ns += error / 8;
}

/* The pace runs ahead of a window for each round trip, so that it spreads packets out and leaves
 * the window to limit them. Time that was not used is saved up for one burst, which has to cover a
 * timer that fires late. */
void congestion_on_sent(struct congestion *congestion, uint64_t now_ns)
{
	uint64_t percent = congestion->window < congestion->threshold ? 200 : 125;
	uint64_t interval_ns = congestion->rtt_ns * UINT64_C(100) / (percent * congestion->window);
	uint64_t burst_ns = MAX(BURST_PACKETS * interval_ns, 2 * TICK_NS);

	if (congestion->pace_ns + burst_ns < now_ns)
		congestion->pace_ns = now_ns - burst_ns;
	congestion->pace_ns += interval_ns;
}

void congestion_on_acked(struct congestion *congestion, uint64_t sent_ns, unsigned in_flight)
{
	bool window_was_used = 2 * in_flight >= congestion->window;

	if (!window_was_used || sent_ns <= congestion->backed_off_ns ||
	    congestion->window == WIRE_WINDOW)
		return;
	if (congestion->window < congestion->threshold ||
	    ++congestion->growth >= congestion->window) {
		congestion->window++;
		congestion->growth = 0;
	}
}

/* Backs off once for each round trip that has a loss, by CUBIC's factor. */
void congestion_on_lost(struct congestion *congestion, uint64_t sent_ns, uint64_t now_ns)
{
	if (sent_ns <= congestion->backed_off_ns)
		return;
	congestion->backed_off_ns = now_ns;
	congestion->window = MAX(congestion->window * 7 / 10, CONGESTION_WINDOW_MIN);
	congestion->threshold = congestion->window;
	congestion->growth = 0;
}

void congestion_on_silence(struct congestion *congestion)
{
	congestion->window = CONGESTION_WINDOW_MIN;
}

uint64_t congestion_loss_delay_ns(const struct congestion *congestion)
{
	return (uint64_t)congestion->rtt_ns * 9 / 8 + congestion->rtt_spread_ns;
}

uint64_t congestion_probe_delay_ns(const struct congestion *congestion, unsigned probes)
{
	uint64_t first_ns =
		congestion->rtt_ns + MAX(UINT64_C(4) * congestion->rtt_spread_ns, TICK_NS);

	return MIN(first_ns << MIN(probes, PROBE_DOUBLINGS_MAX), MAX(first_ns, PROBE_DELAY_MAX_NS));
}
