#include "tests/bench/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/units.h"

#define REDRAW_INTERVAL_NS (250 * NS_PER_MS)
#define ERASE_LINE "\r\033[K"

void progress_update(struct progress *progress, const struct results *results, uint64_t elapsed_ns)
{
	uint64_t interval_ns = elapsed_ns - progress->shown_ns;
	double received = (double)(results->received - progress->received);

	if (interval_ns < REDRAW_INTERVAL_NS)
		return;
	*progress = (struct progress){ elapsed_ns, results->received, isatty(STDERR_FILENO) };
	if (!progress->is_on_screen)
		return;
	fprintf(stderr, ERASE_LINE "%.1fs  %s a second  p99 %s  %s faults",
		(double)elapsed_ns / NS_PER_S,
		units_count_text((uint64_t)(received * NS_PER_S / (double)interval_ns)).text,
		units_time_rounded(histogram_percentile(&results->latency_ns, 99)).text,
		units_count_text(results->lost + results->corrupt + results->misordered).text);
}

void progress_erase(const struct progress *progress)
{
	if (progress->is_on_screen)
		fputs(ERASE_LINE, stderr);
}
