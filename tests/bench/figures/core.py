"""The tables of the core alone: what core-bench finds, with no sockets and no generator."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from harness import build, loopback_lab

from .model import SERVER_CPU, Effort, Metric, Reading, Row, RunFailed, Server, Table, Trial

CPU, MEMORY, LONGEST_TURN = Metric("ns of CPU"), Metric("bytes"), Metric("longest turn, ms")
# Each metric's field in a phase of the report, and what to divide it by.
FIELDS = {CPU: ("cpu_ns", 1), MEMORY: ("resident_bytes", 1), LONGEST_TURN: ("longest_turn_ns", 1e6)}

TIMEOUT_S = 300
SPREAD_DELIVERIES = 500_000


@dataclass(eq=False)
class Run:
    """Stands in for a server. Its rows share one run of the program in each round."""
    label: str
    arguments: Sequence[str | int]
    size: int  # the last argument
    phases: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @contextmanager
    def __call__(self) -> Iterator[Server]:
        self.phases = {}
        with loopback_lab() as lab:
            yield Server(lab, os.getpid(), {})

    def read(self, phase: str, server: Server, effort: Effort) -> Reading:
        if not self.phases:
            # These crowds are so much larger than the others that a brief run shrinks them twice.
            size = effort.crowd(effort.crowd(self.size))
            run = server.lab.server.run("taskset", "-c", SERVER_CPU, build.program("core-bench"),
                                        *self.arguments, size, timeout_s=TIMEOUT_S, check=False)
            if run.returncode:
                raise RunFailed(run.stderr)
            self.phases = json.loads(run.stdout)
        found = self.phases[phase]
        return Reading({metric: found[name] / divisor
                        for metric, (name, divisor) in FIELDS.items() if name in found})


def _row(name: str, title: str, metrics: Sequence[Metric], runs: Sequence[Run], phase: str) -> Row:
    return Row(name, title, metrics,
               [Trial(run.label, run, partial(run.read, phase)) for run in runs])


def _at_two_sizes(scenario: str) -> list[Run]:
    return [Run(f"{size:,} sessions", [scenario], size) for size in (100_000, 1_000_000)]


def _over_workers(members: int) -> list[Run]:
    return [Run(f"{workers} worker{'s' * (workers > 1)}", ["spread", workers, members],
                SPREAD_DELIVERIES) for workers in (1, 2, 8, 64)]


ROOMS, CROWD = _at_two_sizes("rooms"), _at_two_sizes("crowd")
SMALL_ROOMS, LARGE_ROOMS = _over_workers(64), _over_workers(1024)
TIME, TIME_AND_MEMORY = [CPU, LONGEST_TURN], [CPU, LONGEST_TURN, MEMORY]

CORE_TABLES = [
    Table("core", "The core alone", has_ratios=False, rows=[
        _row("core-open", "Opening a session", TIME_AND_MEMORY, ROOMS, "open"),
        _row("core-join", "Joining a new room", TIME_AND_MEMORY, ROOMS, "join"),
        _row("core-publish", "A message to a random room", TIME_AND_MEMORY, ROOMS, "publish"),
        _row("core-evict", "The same, with history full", TIME, ROOMS, "evict"),
        _row("core-timers", "A session's idle timer", TIME, ROOMS, "timers"),
        _row("core-sweep", "Sweeping a room", TIME, ROOMS, "sweep"),
        _row("core-close", "Closing a session and its room", TIME, ROOMS, "close"),
        _row("core-crowd-join", "Joining the one room", TIME_AND_MEMORY, CROWD, "join"),
        _row("core-crowd-deliver", "A delivery in the one room", TIME, CROWD, "deliver"),
        _row("core-crowd-close", "Closing a member of the one room", TIME, CROWD, "close"),
    ]),
    Table("core-workers", "The core alone, with simulated workers", has_ratios=False, rows=[
        _row("core-empty", "The empty core, for each worker", [MEMORY], SMALL_ROOMS, "start"),
        _row("core-spread-publish", "A publish to a room of 64", [CPU], SMALL_ROOMS, "publish"),
        _row("core-spread-64", "A delivery in a room of 64", [CPU], SMALL_ROOMS, "deliver"),
        _row("core-spread-1024", "A delivery in a room of 1,024", [CPU], LARGE_ROOMS, "deliver"),
    ]),
]
