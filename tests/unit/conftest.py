"""Presents each case of each cmocka program to pytest, through support/cases.c."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from harness import build

HERE = Path(__file__).parent
# The simulation under ASan computes for minutes on a busy machine.
CASE_LIMIT_S = 400


def run_program(name: str, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [build.program(f"tests/{name}")], cwd=build.ROOT, env=os.environ | variables,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")


class Case(pytest.Item):
    def __init__(self, *, program: str, **node: Any) -> None:
        super().__init__(**node)
        self.program = program
        self.add_marker(pytest.mark.timeout(CASE_LIMIT_S))

    def runtest(self) -> None:
        result = run_program(self.program, UNIT_CASE=self.name)
        if result.returncode == 0 and "[  SKIPPED ]" in result.stdout:
            pytest.skip(result.stdout)
        if result.returncode != 0 or "[       OK ]" not in result.stdout:
            pytest.fail(f"{result.stdout}exit status {result.returncode}", pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.program} {self.name}"


class Program(pytest.File):
    def collect(self) -> Iterator[Case]:
        program = self.path.relative_to(HERE).parts[0].removesuffix(".c")
        listing = run_program(program, UNIT_LIST="1")
        if listing.returncode != 0 or not listing.stdout:
            raise self.CollectError(f"{program} lists no cases: {listing.stdout}")
        for name in dict.fromkeys(listing.stdout.splitlines()):
            yield Case.from_parent(self, name=name, program=program)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Program | None:
    """A folder's program is collected at its first C file."""
    first_of_each_folder = (min(folder.glob("*.c")) for folder in HERE.glob("test_*/"))
    if file_path not in (*HERE.glob("test_*.c"), *first_of_each_folder):
        return None
    program: Program = Program.from_parent(parent, path=file_path)
    return program
