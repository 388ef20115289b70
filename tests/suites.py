"""Builds and runs the suites named on the command line, and ends with one total for them all.

`make test` and its kin call this. BUILD names the build folder, and PICK is pytest's -k.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

# Make's variables for each instrumented build, which has a folder of that name under BUILD.
INSTRUMENTS = {
    "asan": {"SANITIZE": "address,undefined"},
    "tsan": {"SANITIZE": "thread"},
    "coverage": {"CFLAGS": "-O0 -g --coverage -fprofile-update=atomic", "LDFLAGS": "--coverage",
                 "LTO": ""},
}
QUICK = "not slow and not lengthy"


@dataclass(frozen=True)
class Suite:
    target: str  # what make must do first
    folder: str
    markers: str = ""
    instrument: str = ""
    pick: str = ""  # pytest's -k, unless PICK is set
    spread: str = "load"  # pytest's --dist: "loadscope" keeps a file or class in one process

    def variables(self) -> dict[str, str]:
        if not self.instrument:
            return {}
        return {"BUILD": f"{os.environ.get('BUILD', 'build')}/{self.instrument}",
                **INSTRUMENTS[self.instrument]}


SUITES = {
    "lint": Suite("lint", "lint"),
    "unit": Suite("unit-programs", "unit"),
    "unit-asan": Suite("unit-programs", "unit", instrument="asan"),
    "system": Suite("system-programs", "system", QUICK),
    "lengthy": Suite("system-programs", "system", "lengthy"),
    "slow": Suite("system-programs", "system", "slow and not lengthy"),
    "vm": Suite("vm-programs", "vm", spread="loadscope"),
    "fuzz": Suite("fuzz-program", "fuzz"),
    "system-asan": Suite("system-programs", "system", f"{QUICK} and not unsanitized", "asan"),
    "system-tsan": Suite("system-programs", "system",
                         f"threads and {QUICK} and not unsanitized and not dpdk", "tsan"),
    "unit-coverage": Suite("unit-programs", "unit", instrument="coverage"),
    # These two want a silent stderr, where gcov says that another user cannot write its counts.
    "system-coverage": Suite(
        "system-programs", "system", f"{QUICK} and not unsanitized", "coverage",
        pick="not test_the_list_of_keys and not test_a_key_that_the_user_cannot_read"),
}
# CI has time for only these parts of the longest suites.
SUITES |= {
    "vm-short": replace(SUITES["vm"], pick="Switched or test_tour or (test_ktls and not long)"),
    "system-asan-short": replace(
        SUITES["system-asan"],
        pick="uring-2w or test_every_protocol or test_token_table or test_tls.py or test_http "
             "or test_reload.py"),
}


def build(suite: Suite) -> bool:
    settings = [f"{name}={value}" for name, value in suite.variables().items()]
    # The descriptors left open are make's job slots.
    make = subprocess.run(["make", suite.target, *settings], close_fds=False)
    return make.returncode == 0


def count_outcomes(report: Path) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase"):
        tags = {child.tag for child in case}
        outcomes["failed" if tags & {"failure", "error"} else
                 "skipped" if "skipped" in tags else "passed"] += 1
    return outcomes


def run(suite: Suite) -> Counter[str]:
    """A suite that cannot be built, or that breaks off, counts as a failure."""
    if not build(suite):
        return Counter(failed=1)
    with tempfile.NamedTemporaryFile() as report:
        pytest = subprocess.run(
            [sys.executable, "-m", "pytest", f"tests/{suite.folder}", "--quiet",
             f"--junitxml={report.name}", f"--numprocesses={len(os.sched_getaffinity(0))}",
             f"--dist={suite.spread}", "-m", suite.markers,
             "-k", os.environ.get("PICK") or suite.pick],
            env=os.environ | suite.variables())
        outcomes = count_outcomes(Path(report.name)) if report.read(1) else Counter()
    nothing_picked = 5
    if pytest.returncode not in (0, nothing_picked):
        outcomes["failed"] = max(outcomes["failed"], 1)
    return outcomes


def main(names: list[str]) -> int:
    if not names or not SUITES.keys() >= set(names):
        print(f"name one or more of these suites: {' '.join(SUITES)}", file=sys.stderr)
        return 2
    total: Counter[str] = Counter()
    for name in names:
        print(f"== {name}", flush=True)
        start = time.monotonic()
        total += run(SUITES[name])
        print(f"== {name} took {time.monotonic() - start:.0f} s, its build included", flush=True)
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 1 if total["failed"] or not total else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
