"""Measures Yodel beside its peers, and prints the figures as Markdown. Run it as root."""

import argparse
import os
import platform
import re
import resource
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness import privilege

from .markdown import LIMITED, render
from .model import GENERATOR_CPU, SERVER_CPU, Effort, Table
from .rounds import measure
from .rows import TABLES

SMOKE = Effort(seconds=0.02, crowd_share=0.1)


def list_of_rows() -> str:
    return "\n".join(f"{table.name}: {table.title}\n"
                     + "".join(f"  {row.name:24}{row.title}\n" for row in table.rows)
                     for table in TABLES)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench ARGS=...", description=__doc__,
                                     epilog=list_of_rows(),
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a row or a table below (all)")
    parser.add_argument("--rounds", type=int, default=5, help="how many (5)")
    parser.add_argument("--seconds", type=float, default=1, help="of an ordinary run (1)")
    parser.add_argument("--smoke", action="store_true",
                        help="only prove that the rows work: one round, brief and a tenth the size")
    arguments = parser.parse_args()
    known = {table.name for table in TABLES} | {row.name for table in TABLES for row in table.rows}
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"no row or table is named {unknown[0]}; --help lists them")
    if arguments.rounds < 1 or not 0.01 <= arguments.seconds <= 3600:
        parser.error("--rounds is at least 1, and --seconds from 0.01 to 3600")
    return arguments


def pick(names: Sequence[str]) -> list[Table]:
    tables = (replace(table, rows=[row for row in table.rows
                                   if not names or table.name in names or row.name in names])
              for table in TABLES)
    return [table for table in tables if table.rows]


def prepare_process() -> None:
    """Whatever is started inherits this. A server then moves to its own core."""
    os.sched_setaffinity(0, {GENERATOR_CPU})
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))


def preface(rounds: int) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{(models or [platform.machine()])[0]}, Linux {platform.release()}; server on CPU "
            f"{SERVER_CPU}, generator on CPU {GENERATOR_CPU}.\nMedian (least–most) of {rounds} "
            f"rounds. {LIMITED} marks a figure that the generator limited.")


def main() -> int:
    arguments = parse_arguments()
    if not privilege.is_real_root():
        sys.exit("make bench needs root, to make its own networks and attach XDP inside them")
    prepare_process()
    rounds, effort = (1, SMOKE) if arguments.smoke else (arguments.rounds,
                                                         Effort(arguments.seconds))
    print("A smoke run: its figures mean nothing." if arguments.smoke else preface(rounds))
    all_count = True
    for table in pick(arguments.names):
        readings = measure(table, rounds, effort)
        print(f"\n{render(table, readings)}", flush=True)
        all_count &= all(map(all, readings.values()))
    return 0 if all_count else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("\ninterrupted")
