"""Runs a table's trials in turn, so that a change in the machine's speed falls on all alike."""

import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .model import Effort, Reading, Readings, Row, RunFailed, Server, Starter, Table, Trial

# The harness asserts, and a socket whose server fails raises one of the last two.
FAILURES = (RunFailed, AssertionError, subprocess.TimeoutExpired, OSError, EOFError)

Turn = tuple[Row, Trial]


def _sittings(table: Table) -> list[list[Turn]]:
    """The turns of one round, grouped by the server that they share."""
    turns = [(row, trial) for row in table.rows for trial in row.trials]
    if table.has_ratios:
        return [[turn] for turn in turns]
    shared: dict[Starter, list[Turn]] = defaultdict(list)
    for row, trial in turns:
        shared[trial.start].append((row, trial))
    return list(shared.values())


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def _complain(turn: Turn, failure: Exception) -> None:
    row, trial = turn
    _show_progress("")
    print(f"{row.name}, {trial.label}: this run does not count: {failure}", file=sys.stderr)


def _ticks() -> tuple[int, int]:
    """The CPU time that a hypervisor has withheld, and all there has been."""
    up_to_steal = list(map(int, Path("/proc/stat").read_text().split()[1:9]))
    return up_to_steal[-1], sum(up_to_steal)


def _run(trial: Trial, server: Server, effort: Effort) -> Reading:
    before = _ticks()
    reading = trial.load(server, effort)
    stolen, passed = (now - then for now, then in zip(_ticks(), before))
    return replace(reading, steal_percent=100 * stolen / max(passed, 1))


def _sit(turns: Sequence[Turn], effort: Effort, heading: str) -> dict[Trial, Reading]:
    """Returns the runs that count. None does if the server fails to start, or to stop cleanly."""
    readings = {}
    try:
        with turns[0][1].start() as server:
            for row, trial in turns:
                _show_progress(f"{heading}: {row.name}, {trial.label}")
                try:
                    readings[trial] = _run(trial, server, effort)
                except FAILURES as failure:
                    _complain((row, trial), failure)
    except FAILURES as failure:
        _complain(turns[0], failure)
        return {}
    return readings


def measure(table: Table, rounds: int, effort: Effort) -> Readings:
    readings: dict[Trial, list[Reading | None]] = defaultdict(list)
    sittings = _sittings(table)
    for number in range(1, rounds + 1):
        for turns in sittings:
            counted = _sit(turns, effort, f"Round {number} of {rounds}")
            for _, trial in turns:
                readings[trial].append(counted.get(trial))
        sittings.reverse()  # so that nobody always goes first
    _show_progress("")
    return readings
