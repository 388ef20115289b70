"""Each row's last readings, kept as JSON so that one row can be taken again alone."""

import json
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import cpu_count
from pathlib import Path
from statistics import mean
from typing import Any

from .model import Reading, Readings, Row

# From here on, what the hypervisor withholds is enough to move a p99.
HIGH_STEAL_PERCENT = 2


def this_machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{(models or [platform.machine()])[0]}, {cpu_count()} CPUs, "
            f"Linux {platform.release().partition('-')[0]}")


@dataclass(frozen=True)
class Result:
    row: Row
    readings: Readings
    machine: str
    seconds: float  # of an ordinary run

    @property
    def rounds(self) -> int:
        return len(self.readings[self.row.trials[0]])

    @property
    def steal_percent(self) -> float:
        return mean([reading.steal_percent for trial in self.row.trials
                     for reading in self.readings[trial] if reading] or [0])


def steal_warning(results: Sequence[Result]) -> str:
    """Empty, unless the steal time was high during some row."""
    rows = [f"`{result.row.name}` ({result.steal_percent:.0f}%)" for result in results
            if result.steal_percent >= HIGH_STEAL_PERCENT]
    return (f"Steal time was high during {', '.join(rows)}: that lowers rates and lengthens tails."
            if rows else "")


def _encode(reading: Reading, row: Row) -> dict[str, Any]:
    return vars(reading) | {"figures": {metric.unit: reading.figures[metric]
                                        for metric in row.metrics if metric in reading.figures}}


def _decode(saved: dict[str, Any], row: Row) -> Reading:
    metrics = {metric.unit: metric for metric in row.metrics}
    return replace(Reading(**saved),
                   figures={metrics[unit]: value for unit, value in saved["figures"].items()})


def _shape(row: Row) -> list[list[str]]:
    return [[trial.label for trial in row.trials], [metric.unit for metric in row.metrics]]


def save(result: Result, folder: Path) -> None:
    row = result.row
    trials = [[reading and _encode(reading, row) for reading in result.readings[trial]]
              for trial in row.trials]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{row.name}.json").write_text(json.dumps(
        {"machine": result.machine, "seconds": result.seconds, "shape": _shape(row),
         "trials": trials}, indent=1))


def load(row: Row, folder: Path) -> Result | None:
    """None if the row has not been taken since its trials or its metrics last changed."""
    path = folder / f"{row.name}.json"
    if not path.exists() or (saved := json.loads(path.read_text()))["shape"] != _shape(row):
        return None
    readings = {trial: [reading and _decode(reading, row) for reading in rounds]
                for trial, rounds in zip(row.trials, saved["trials"])}
    return Result(row, readings, saved["machine"], saved["seconds"])
