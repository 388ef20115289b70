"""Sets Yodel's readings against its peers' and against its targets."""

from collections.abc import Iterator
from dataclasses import dataclass

from .model import Metric, Readings, Row, Target, Trial, values_of


@dataclass(frozen=True)
class Comparison:
    """Of one metric, between one of a row's Yodels and one of its peers, if it has any."""
    row: Row
    metric: Metric
    yodel: Trial
    peer: Trial | None
    target: Target | None
    readings: Readings

    @property
    def ratios(self) -> list[float]:
        """One for each round in which both runs count."""
        rounds = zip(self.readings[self.yodel], self.readings[self.peer]) if self.peer else ()
        return [ours.figures[self.metric] / theirs.figures[self.metric] for ours, theirs in rounds
                if ours and theirs and theirs.figures[self.metric]]

    def reaches(self, bound: float) -> bool:
        """Whether Yodel does, for the must or the goal of its target."""
        assert self.target
        values = (self.ratios if self.target.is_ratio
                  else values_of(self.readings[self.yodel], self.metric))
        return bool(values) and self.target.reaches(self.metric.summarize(values), bound)


def compare(row: Row, readings: Readings) -> Iterator[Comparison]:
    """A target goes with the first peer only."""
    yodels = [trial for trial in row.trials if trial is row.trials[0] or trial.target]
    peers: list[Trial | None] = [trial for trial in row.trials if trial not in yodels]
    for metric in row.metrics:
        for yodel in yodels:
            target = row.other_targets.get(metric)
            if metric == row.metrics[0]:
                target = yodel.target or row.target
            for peer in peers or [None]:
                yield Comparison(row, metric, yodel, peer, target, readings)
                target = None
