"""Measures Yodel beside its peers, and prints the figures as Markdown. Run it as root."""

import argparse
import os
import resource
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness import privilege
from harness.build import BUILD, ROOT

from .markdown import LIMITED
from .model import GENERATOR_CPU, SERVER_CPU, Effort, Table
from .pages import describe, record
from .results import Result, save, this_machine
from .rounds import measure
from .rows import TABLES, TABLES_AS_SHOWN, TARGET_TABLES, TARGETS

SMOKE = Effort(seconds=0.02, crowd_share=0.1)
PREFACE = (f"Server on CPU {SERVER_CPU}, generator on CPU {GENERATOR_CPU}. Median (least–most) of "
           f"the rounds. {LIMITED} marks a figure that the generator limited.")


def list_of_rows() -> str:
    return "\n".join(f"{table.name}: {table.title}\n"
                     + "".join(f"  {row.name:24}{row.title}\n" for row in table.rows)
                     for table in TABLES) + f"\n{TARGETS.name}: {', '.join(TARGET_TABLES)}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench ARGS=...", description=__doc__,
                                     epilog=list_of_rows(),
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a row or a table below (all)")
    parser.add_argument("--rounds", type=int, default=5, help="how many (5)")
    parser.add_argument("--seconds", type=float, default=1, help="of an ordinary run (1)")
    parser.add_argument("--smoke", action="store_true",
                        help="only prove that the rows work: one round, brief and a tenth the size")
    parser.add_argument("--results", type=Path, default=BUILD / "figures", metavar="FOLDER",
                        help="where each row's last results are kept (build/figures)")
    parser.add_argument("--record", action="store_true",
                        help="measure nothing, and write those results into the docs")
    arguments = parser.parse_args()
    if arguments.record and (arguments.names or arguments.smoke):
        parser.error("--record measures nothing, and goes alone: take the rows first")
    known = {row.name for table in TABLES for row in table.rows}
    known |= {table.name for table in (TARGETS, *TABLES)}
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"no row or table is named {unknown[0]}; --help lists them")
    if arguments.rounds < 1 or not 0.01 <= arguments.seconds <= 3600:
        parser.error("--rounds is at least 1, and --seconds from 0.01 to 3600")
    return arguments


def pick(names: Sequence[str]) -> list[Table]:
    named = {row.name for table in (TARGETS, *TABLES) for row in table.rows
             if not names or table.name in names or row.name in names}
    # A table's name is the call that its caption gives.
    tables = (replace(table, name=shlex.quote(" ".join(names)) if names else table.name,
                      rows=[row for row in table.rows if row.name in named])
              for table in TABLES_AS_SHOWN)
    return [table for table in tables if table.rows]


def prepare_process() -> None:
    """Whatever is started inherits this. A server then moves to its own core."""
    os.sched_setaffinity(0, {GENERATOR_CPU})
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))


def take(table: Table, rounds: int, effort: Effort) -> Iterator[Result]:
    """Row by row, so that an interruption costs little, unless the rows share their servers."""
    for rows in ([row] for row in table.rows) if table.has_ratios else [table.rows]:
        readings = measure(replace(table, rows=rows), 1 if rows[0].one_round else rounds, effort)
        for row in rows:
            yield Result(row, readings, this_machine(), effort.seconds)


def run(arguments: argparse.Namespace) -> bool:
    """Returns whether every run counts."""
    rounds, effort = (1, SMOKE) if arguments.smoke else (arguments.rounds,
                                                         Effort(arguments.seconds))
    print("A smoke run: its figures mean nothing." if arguments.smoke else PREFACE)
    all_count = True
    for table in pick(arguments.names):
        results = []
        for result in take(table, rounds, effort):
            results.append(result)
            all_count &= all(map(all, result.readings.values()))
            if not arguments.smoke:
                save(result, arguments.results)
        print(f"\n## {table.title}\n\n{describe(table, results)}", flush=True)
    return all_count


def main() -> int:
    arguments = parse_arguments()
    if arguments.record:
        if complaints := record(arguments.results, ROOT):
            sys.exit("\n".join(complaints))
        return 0
    if not privilege.is_real_root():
        sys.exit("make bench needs root, to make its own networks and attach XDP inside them")
    prepare_process()
    return 0 if run(arguments) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("\ninterrupted")
