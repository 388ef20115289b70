"""What the tables of rows are made of."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from harness import Lab

SERVER_CPU, GENERATOR_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))


class RunFailed(Exception):
    """Something went wrong or was lost, so the run does not count."""


@dataclass(frozen=True)
class Effort:
    seconds: float  # of an ordinary run
    crowd_share: float = 1  # of the members, rooms and patterns that a row states

    def crowd(self, stated: int) -> int:
        return max(1, round(stated * self.crowd_share))


@dataclass(frozen=True)
class Server:
    """One that is running, alone in its network."""
    lab: Lab
    pid: int
    ports: Mapping[str, int]  # by service

    def address(self, service: str) -> tuple[str, int]:
        return self.lab.ipv4, self.ports[service]


@dataclass(frozen=True)
class Metric:
    unit: str


@dataclass(frozen=True)
class Reading:
    """What one run found."""
    figures: Mapping[Metric, float]
    generator_was_the_limit: bool = False


Starter = Callable[[], AbstractContextManager[Server]]
Load = Callable[[Server, Effort], Reading]


@dataclass(frozen=True, eq=False)
class Trial:
    """One load on one server."""
    label: str
    start: Starter
    load: Load


@dataclass(frozen=True)
class Target:
    """For a row's first metric. Whether more or less is better follows from the goal."""
    must: float
    goal: float
    is_ratio: bool = True  # to the first peer; otherwise it is for Yodel's own figure

    @property
    def wants_more(self) -> bool:
        return self.goal > self.must

    def is_met_by(self, value: float) -> bool:
        return value >= self.must if self.wants_more else value <= self.must


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    metrics: Sequence[Metric]
    trials: Sequence[Trial]
    target: Target | None = None


@dataclass(frozen=True)
class Table:
    """A table of ratios sets each row's first trial against the others, each on a new server.

    In any other, the rows have the same labels, which become columns, and share their servers.
    """
    name: str
    title: str
    rows: Sequence[Row]
    has_ratios: bool = True


# For each round, what a trial found, or None if that run does not count.
Readings = Mapping[Trial, Sequence[Reading | None]]
