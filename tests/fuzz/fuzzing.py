"""Runs the fuzz targets, one on each processor. `make fuzz` builds them and calls this.

Each keeps its corpus, its log and any input that failed in BUILD/fuzz/runs/TARGET.
"""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import binary_seeds
import text_seeds

SEEDS = text_seeds.SEEDS | binary_seeds.SEEDS
BUILD = Path(os.environ.get("BUILD", "build")) / "fuzz"
FUZZER = BUILD / "fuzzer"
# The entropic schedule's bookkeeping costs much when, as here, each input takes thousands of edges.
OPTIONS = ["-max_len=4096", "-timeout=60", "-entropic=0", "-len_control=10", "-reload=0"]


@dataclass(frozen=True)
class Outcome:
    passed: bool
    runs: int
    edges: int  # of the program's control flow, that some input took
    report: str


def write_inputs(target: str, corpus: Path, folder: Path) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]):
        (corpus / f"seed-{number}").write_bytes(seed)
    words = {*re.findall(rb"[A-Za-z][\w-]{2,30}", b" ".join(SEEDS[target])),
             *(word.encode() for word in text_seeds.WORDS)}
    escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in sorted(words))
    (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))


def explain_failure(target: str, log: str) -> str:
    report = re.split(r"^#\d+\t.*\n", log, flags=re.MULTILINE)[-1]
    saved = re.search(r"Test unit written to (.+)", log)
    replay = f"Replay it with: FUZZ_TARGET={target} {FUZZER} {saved[1]}" if saved else ""
    return f"{target} FAILED\n{report}{replay}"


def fuzz(target: str, corpus: Path, folder: Path, *options: str) -> Outcome:
    """`options` are libFuzzer's, and must end the run."""
    write_inputs(target, corpus, folder)
    with (folder / "log").open("w") as output:
        status = subprocess.run(
            [str(FUZZER), f"-dict={folder}/words", f"-artifact_prefix={folder}/", *OPTIONS,
             *options, str(corpus)],
            env={"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ, "FUZZ_TARGET": target},
            stdin=subprocess.DEVNULL, stdout=output, stderr=output).returncode
    log = (folder / "log").read_text(errors="replace")
    done = re.search(r"^#(\d+)\tDONE +cov: (\d+)", log, re.MULTILINE)
    if status or not done:
        return Outcome(False, 0, 0, explain_failure(target, log))
    runs, edges = int(done[1]), int(done[2])
    return Outcome(True, runs, edges, f"{target:15} {runs:12,} inputs {edges:7,} edges")


def main() -> int:
    parser = argparse.ArgumentParser(prog="make fuzz ARGS=", description=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="for each target (600)")
    parser.add_argument("targets", nargs="*", default=list(SEEDS), help=", ".join(SEEDS))
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - SEEDS.keys():
        parser.error(f"no target is called {min(unknown)}; there are {', '.join(SEEDS)}")
    if arguments.seconds < 1:
        parser.error("--seconds must be at least 1")

    def run(target: str) -> bool:
        folder = BUILD / "runs" / target
        outcome = fuzz(target, folder / "corpus", folder, f"-max_total_time={arguments.seconds}")
        print(outcome.report, flush=True)
        return outcome.passed

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(run, dict.fromkeys(arguments.targets)))) else 1


if __name__ == "__main__":
    sys.exit(main())
