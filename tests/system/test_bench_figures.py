"""`make bench`: every row runs and reports, and a run that went wrong does not count."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from figures.generator import RATE, Generator
from figures.markdown import render
from figures.model import Effort, Reading, Readings, Row, Server, Table, Target, Trial
from figures.rounds import measure
from figures.rows import TABLES
from figures.servers import ASIO, Peer
from harness import loopback_lab
from harness.build import ROOT

pytestmark = pytest.mark.unsanitized

FIGURE = re.compile(r"[\d,.]+×? \([\d,.]+–[\d,.]+\)")


def make_bench(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, "-m", "figures", *arguments], cwd=ROOT, text=True,
                          env=os.environ | {"PYTHONPATH": "tests/bench:tests/system"},
                          capture_output=True)


@pytest.mark.root
@pytest.mark.parametrize("table", TABLES, ids=[table.name for table in TABLES])
def test_every_row_reports(table: Table) -> None:
    run = make_bench("--smoke", table.name)
    assert (run.returncode, run.stderr) == (0, "")
    for row in table.rows:
        lines = [line for line in run.stdout.splitlines() if line.startswith(f"| {row.title} |")]
        lines_a_metric, figures = ((len(row.trials) - 1, 3) if table.has_ratios
                                   else (1, len(row.trials)))
        expected = [figures] * lines_a_metric * len(row.metrics)
        assert [len(FIGURE.findall(line)) for line in lines] == expected


@pytest.mark.root
def test_one_row_runs_alone() -> None:
    run = make_bench("--rounds", "2", "--seconds", "0.01", "udp-echo")
    assert run.returncode == 0 and run.stdout.count("\n| UDP echo") == run.stdout.count("##") == 1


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


def test_a_ratio_is_taken_within_each_round_that_counts() -> None:
    ours, theirs = (Trial(label, ASIO, Generator("", "", "")) for label in ("Yodel", "Peer"))
    table = Table("t", "T", [Row("r", "R", [RATE], [ours, theirs], Target(2.5, 3))])
    readings: Readings = {ours: [Reading({RATE: rate}, True) for rate in (200, 900, 800, 500)],
                          theirs: [*(Reading({RATE: rate}) for rate in (100, 300, 800)), None]}
    assert render(table, readings).splitlines()[-1] == (
        "| R | thousands a second | Peer | 300 (100–800), 1 failed | 650 (200–900) † "
        "| 2.00× (1.00–3.00) | ≥ 2.5×: not met; goal 3× |")
