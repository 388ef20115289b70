"""Latency against offered load: open-loop runs at rising rates, until the server cannot keep up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .generator import LOST, P50, P99, RATE, Generator, finish
from .model import Effort, Metric, Reading, Rounds, Server, values_of

# In thousands a second.
OFFERED = (10, 25, 50, 75, 100, 125, 150, 200, 250, 300, 350, 400, 500, 600, 800, 1000)
PERCENTILES = (P50, P99)
KEEPING_UP_SHARE = 0.9


def _at(percentile: Metric, offered: int) -> Metric:
    return Metric(f"{percentile.unit} at {offered:,}k a second")


POINTS = [_at(percentile, offered) for percentile in PERCENTILES for offered in OFFERED]


@dataclass(frozen=True)
class RisingLoad:
    """Ends before the first load that loses a message, or with the first that falls behind."""
    generator: Generator

    def _offer(self, offered: int, server: Server, effort: Effort) -> Reading:
        options = f"{self.generator.options} --rate {offered * 1000} --timeout 500ms"
        seconds = effort.seconds * self.generator.length
        running = replace(self.generator, options=options).start(server, effort, seconds)
        return finish(running, seconds, may_lose=True)

    def __call__(self, server: Server, effort: Effort) -> Reading:
        points: dict[Metric, float] = {}
        for offered in OFFERED[:effort.crowd(len(OFFERED))]:
            figures = self._offer(offered, server, effort).figures
            if figures[LOST]:
                break
            points |= {_at(percentile, offered): figures[percentile] for percentile in PERCENTILES}
            if figures[RATE] < KEEPING_UP_SHARE * offered:
                break
        return Reading(points)


def curve(rounds: Rounds, percentile: Metric) -> Sequence[tuple[int, float]]:
    """The median at each load that most rounds reached."""
    points = ((offered, values_of(rounds, _at(percentile, offered))) for offered in OFFERED)
    return [(offered, percentile.summarize(values)) for offered, values in points
            if 2 * len(values) > len(rounds)]
