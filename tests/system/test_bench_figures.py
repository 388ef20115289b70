"""`make bench`: every row runs and reports, and a run that went wrong does not count."""

import os
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest

from figures.cluster import CLUSTER_TABLES
from figures.curve import OFFERED, POINTS, RisingLoad, curve
from figures.generator import LOST, P50, RATE, Generator
from figures.markdown import render
from figures.model import Effort, Reading, Readings, Row, Server, Table, Target, Trial
from figures.pages import record
from figures.results import Result, load, save
from figures.rounds import measure
from figures.rows import CURVES, TABLES, TARGETS
from figures.servers import ASIO, Peer, Yodel
from harness import RoutedLab, loopback_lab, routed_lab
from harness.build import ROOT

pytestmark = pytest.mark.unsanitized

FIGURE = r"[\d,.]+×? \([\d,.]+–[\d,.]+\)"


def make_bench(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, "-m", "figures", *arguments], cwd=ROOT, text=True,
                          env=os.environ | {"PYTHONPATH": "tests/bench:tests/system"},
                          capture_output=True)


def parts_of(table: Table) -> list[Any]:
    """A row with three replicas waits for elections, so each of a cluster's rows goes alone."""
    if table not in CLUSTER_TABLES:
        return [pytest.param(table, id=table.name)]
    return [pytest.param(replace(table, name=row.name, rows=[row]), id=row.name,
                         marks=[pytest.mark.lengthy] if row.name.endswith("-3") else [])
            for row in table.rows]


@pytest.mark.root
@pytest.mark.parametrize("table", [part for table in TABLES for part in parts_of(table)])
def test_every_row_reports(table: Table, tmp_path: Path) -> None:
    run = make_bench("--smoke", "--results", str(tmp_path), table.name)
    assert (run.returncode, run.stderr) == (0, "")
    assert re.findall("<br>`(.*?)`", run.stdout) == [row.name for row in table.rows]
    lines = run.stdout.partition("--- |\n")[2].splitlines()
    if table is not CURVES:  # which a busy machine can end at once
        assert lines and all(re.search(FIGURE, line) for line in lines)
    assert not list(tmp_path.iterdir()), "a smoke run's figures were kept"


@pytest.mark.root
def test_one_row_runs_alone_and_is_kept(tmp_path: Path) -> None:
    run = make_bench("--rounds", "2", "--seconds", "0.01", "--results", str(tmp_path), "udp-echo")
    assert run.returncode == 0 and re.findall("<br>`(.*?)`", run.stdout) == ["udp-echo"]
    [kept] = filter(None, (load(row, tmp_path) for row in TARGETS.rows))
    assert kept.rounds == 2
    assert render(replace(TARGETS, rows=[kept.row]), kept.readings) in run.stdout


def test_an_unknown_row_is_a_wrong_call() -> None:
    run = make_bench("udp-ecko")
    assert run.returncode == 2 and "udp-ecko" in run.stderr


def test_the_docs_name_every_row() -> None:
    docs = (ROOT / "docs/benchmarks.md").read_text()
    assert [row.name for table in TABLES for row in table.rows if f"`{row.name}`" not in docs] == []


@contextmanager
def nothing_listening() -> Iterator[Server]:
    with loopback_lab() as lab:
        yield Server(lab, os.getpid(), {"tcp-echo": 7000})


def test_a_run_with_an_error_does_not_count(capsys: pytest.CaptureFixture[str]) -> None:
    load = Generator("echo", "tcp", "tcp-echo")
    trials = [Trial("works", ASIO, load), Trial("refuses", nothing_listening, load),
              Trial("exits", Peer(("false",), ()), load)]
    readings = measure(Table("t", "T", [Row("r", "R", [RATE], trials)]), 1, Effort(0.01))
    assert [bool(readings[trial][0]) for trial in trials] == [True, False, False]
    assert capsys.readouterr().err.count("does not count") == 2


def trial_of(label: str, target: Target | None = None) -> Trial:
    return Trial(label, ASIO, Generator("", "", ""), target)


def rendered(row: Row, readings: Readings) -> list[str]:
    return render(Table("t", "T", [row]), readings).splitlines()[2:]


def test_a_ratio_is_taken_within_each_round_that_counts() -> None:
    ours, theirs = trial_of("Yodel"), trial_of("Peer")
    readings: Readings = {ours: [Reading({RATE: rate}, True) for rate in (200, 900, 800, 500)],
                          theirs: [*(Reading({RATE: rate}) for rate in (100, 300, 800)), None]}
    assert rendered(Row("r", "R", [RATE], [ours, theirs], Target(2, 3)), readings) == [
        "| R<br>`r` | thousands a second | Peer: 300, 1 failed | 650 † | 2.00× (1.00–3.00) "
        "| ≥ 2×: met | ≥ 3×: not met |"]


def test_each_mode_has_its_own_target() -> None:
    trials = [trial_of("xdp", Target(0.8, 0.6)), trial_of("dpdk", Target(None, 0.7)),
              trial_of("Peer")]
    readings = {trial: [Reading({P50: us})] for trial, us in zip(trials, (90, 70, 100))}
    assert rendered(Row("r", "R", [P50], trials), readings) == [
        "| R<br>`r` | p50, µs | Peer: 100 | xdp: 90.0 | 0.90× (0.90–0.90) | ≤ 0.8×: not met "
        "| ≤ 0.6×: not met |",
        "|  | p50, µs | Peer: 100 | dpdk: 70.0 | 0.70× (0.70–0.70) |  | ≤ 0.7×: met |"]


def test_a_loss_in_one_round_misses_the_target() -> None:
    ours = trial_of("Yodel")
    row = Row("r", "R", [LOST], [ours], Target(0, None, is_ratio=False))
    assert "≤ 0: not met" in rendered(row, {ours: [Reading({LOST: n}) for n in (0, 1, 0)]})[0]


@pytest.mark.root
def test_a_loss_ends_a_curve_and_is_no_error() -> None:
    with Yodel(network=routed_lab)() as server:
        assert isinstance(server.lab, RoutedLab)
        server.lab.set_loss(20)
        rising = RisingLoad(Generator("echo", "udp", "udp-echo"))
        assert rising(server, Effort(0.02)).figures == {}


def test_a_curve_goes_as_far_as_most_rounds_did() -> None:
    rounds = [Reading(dict.fromkeys(POINTS[:reached], us))
              for reached, us in ((1, 10), (2, 20), (3, 60))]
    assert curve(rounds, P50) == [(OFFERED[0], 20), (OFFERED[1], 40)]


def invent_results(folder: Path, steal_percent: Mapping[str, float]) -> None:
    draw = random.Random(7)
    for row in (row for table in TABLES for row in table.rows):
        readings = {trial: [Reading({metric: draw.uniform(50, 200) for metric in row.metrics},
                                    steal_percent=steal_percent.get(row.name, 0))
                            for _ in range(3)] for trial in row.trials}
        save(Result(row, readings, "an abacus", 1), folder)


def test_recording_rewrites_what_is_marked_and_has_results(tmp_path: Path) -> None:
    page, folder = tmp_path / "docs/performance.md", tmp_path / "results"
    page.parent.mkdir()
    page.write_text("".join(f"Before.\n<!-- measured: {name} -->\nOld {name}.\n<!-- end -->\n"
                            for name in ("targets", "curves", "loss")))
    shutil.copy(ROOT / "README.md", tmp_path)
    invent_results(folder, {"udp-echo": 12})
    (folder / "latency-under-loss.json").unlink()

    complaints = "\n".join(record(folder, tmp_path))
    assert "ARGS='latency-under-loss'" in complaints and "modes has no place" in complaints
    text = " ".join(page.read_text().split())
    assert re.findall(r"Old (\w+)", text) == ["loss"] and text.count("Before") == 3
    assert re.findall("<br>`(.*?)`", text) == [row.name for row in TARGETS.rows]
    assert "on an abacus" in text and "Steal time was high during `udp-echo` (12%):" in text
    assert "](docs/ratios.svg)" in (tmp_path / "README.md").read_text()
    for picture, label in (("ratios", "TCP round trip · Asio"), ("latency", "xdp")):
        drawing = ElementTree.parse(page.parent / f"{picture}.svg").getroot()
        assert label in "".join(drawing.itertext())
