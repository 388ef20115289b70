"""What the tables of rows are made of."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from statistics import median

from harness import Daemon, Lab
from harness.nats import NatsServer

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
    daemon: Daemon | None = None  # if it is Yodel
    members: ExitStack = field(default_factory=ExitStack)  # closed before Yodel is stopped
    nats: NatsServer | None = None  # in a cluster, the one that leads the log

    def address(self, service: str) -> tuple[str, int]:
        return self.lab.ipv4, self.ports[service]


@dataclass(frozen=True)
class Metric:
    unit: str
    summarize: Callable[[Sequence[float]], float] = median  # over the rounds


@dataclass(frozen=True)
class Reading:
    """What one run found."""
    figures: Mapping[Metric, float]
    generator_was_the_limit: bool = False
    steal_percent: float = 0  # of the CPU time, which a hypervisor withheld meanwhile


Starter = Callable[[], AbstractContextManager[Server]]
Load = Callable[[Server, Effort], Reading]


@dataclass(frozen=True)
class Target:
    must: float | None
    goal: float | None
    is_ratio: bool = True  # to the first peer; otherwise it is for Yodel's own figure
    is_floor: bool = False  # whether more is better, if there is no pair to tell that from

    @property
    def wants_more(self) -> bool:
        return self.is_floor if self.must is None or self.goal is None else self.goal > self.must

    def reaches(self, value: float, bound: float) -> bool:
        return value >= bound if self.wants_more else value <= bound


@dataclass(frozen=True, eq=False)
class Trial:
    """One load on one server."""
    label: str
    start: Starter
    load: Load
    target: Target | None = None  # for the first metric, in a row that has Yodel in several modes


@dataclass(frozen=True)
class Row:
    """In a table of ratios, Yodel is the first trial and any that has a target of its own."""
    name: str
    title: str
    metrics: Sequence[Metric]
    trials: Sequence[Trial]
    target: Target | None = None  # for the first metric
    other_targets: Mapping[Metric, Target] = field(default_factory=dict)
    one_round: bool = False  # for one that is slow, and whose figures hardly vary


@dataclass(frozen=True)
class Table:
    """A table of ratios sets Yodel against each row's other trials, each on a new server.

    In any other, the rows have the same labels, which become columns, and share their servers.
    """
    name: str
    title: str
    rows: Sequence[Row]
    has_ratios: bool = True


# For each round, what a trial found, or None if that run does not count.
Rounds = Sequence[Reading | None]
Readings = Mapping[Trial, Rounds]


def values_of(rounds: Rounds, metric: Metric) -> list[float]:
    return [reading.figures[metric] for reading in rounds if reading and metric in reading.figures]
