"""Rewrites the figures and pictures in the docs from the saved results.

A page marks the place for a table with <!-- measured: NAME --> and <!-- end -->, on lines of
their own. The chart's name is `chart`.
"""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import mode
from subprocess import CalledProcessError

from . import pictures
from .markdown import render
from .model import Table
from .results import Result, load, steal_warning
from .rows import CURVES, TARGETS, TABLES_AS_SHOWN

PAGES = ("README.md", "docs/performance.md")
PLACE = re.compile(r"(<!-- measured: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _each_once(values: Iterable[object]) -> str:
    return " or ".join(map(str, dict.fromkeys(values)))


def _caption(table: Table, results: Sequence[Result]) -> str:
    usual = mode(result.rounds for result in results)
    rounds = ", ".join([str(usual), *(f"{result.rounds} for `{result.row.name}`"
                                      for result in results if result.rounds != usual)])
    seconds = _each_once(f"{result.seconds:g}" for result in results)
    return textwrap.fill(
        f"`sudo make bench ARGS={table.name}`, on {_each_once(each.machine for each in results)}. "
        f"Rounds: {rounds}. Seconds: {seconds}. {steal_warning(results)}",
        120, break_on_hyphens=False)


def describe(table: Table, results: Sequence[Result]) -> str:
    readings = {trial: rounds for result in results for trial, rounds in result.readings.items()}
    return f"{_caption(table, results)}\n\n{render(table, readings)}"


def _parts(table: Table, results: Sequence[Result], root: Path) -> dict[str, str]:
    """Draws the table's picture, if it has one, and returns the text for each of its places."""
    if table is CURVES:
        (root / "docs/latency.svg").write_text(pictures.curves(results[0]))
        return {table.name: f"{_caption(table, results)}\n\n![{table.title}](latency.svg)"}
    parts = {table.name: describe(table, results)}
    if table is TARGETS:
        (root / "docs/ratios.svg").write_text(pictures.chart(results))
        parts["chart"] = "![Yodel's ratio to its peer, for each kind of work](docs/ratios.svg)"
    return parts


def _fill(page: Path, parts: Mapping[str, str]) -> set[str]:
    """Returns the names of the page's places."""
    text = page.read_text()
    page.write_text(PLACE.sub(lambda place: f"{place[1]}{parts[place[2]]}\n{place[3]}"
                              if place[2] in parts else place[0], text))
    return {place[2] for place in PLACE.finditer(text)}


def record(folder: Path, root: Path) -> list[str]:
    """Returns what it had to leave as it was, and why."""
    parts: dict[str, str] = {}
    complaints = []
    for table in TABLES_AS_SHOWN:
        saved = {row.name: load(row, folder) for row in table.rows}
        if missing := " ".join(name for name, result in saved.items() if not result):
            complaints.append(f"{table.name} lacks results: run make bench ARGS='{missing}'")
            continue
        try:
            parts |= _parts(table, list(filter(None, saved.values())), root)
        except CalledProcessError:
            complaints.append(f"gnuplot could not draw {table.name}: did any of its runs count?")
    places = {name for page in PAGES for name in _fill(root / page, parts)}
    return complaints + [f"{name} has no place: add <!-- measured: {name} --> and <!-- end --> to "
                         f"{PAGES[-1]}" for name in parts if name not in places]
