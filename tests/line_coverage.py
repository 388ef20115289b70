"""Prints each folder's line coverage as a table, and fails if the core or a codec has too little.

`make coverage` calls this with the build folder in which the instrumented tests ran.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

FLOOR_PERCENT = 90
FOLDERS_WITH_A_FLOOR = ("dataplane/core", "dataplane/proto")


def count_lines(build: str) -> tuple[Counter[str], Counter[str]]:
    """For each folder, the lines that hold code, and those of them that ran."""
    summary = subprocess.check_output(
        ["gcovr", "--json-summary", "--filter=(bpf|control|dataplane|tls|uring)/", f"{build}/obj"])
    lines: Counter[str] = Counter()
    covered: Counter[str] = Counter()
    for file in json.loads(summary)["files"]:
        folder = str(Path(file["filename"]).parent)
        lines[folder] += file["line_total"]
        covered[folder] += file["line_covered"]
    return +lines, covered


def main(build: str) -> int:
    lines, covered = count_lines(build)
    percent = {folder: 100 * covered[folder] / lines[folder] for folder in sorted(lines)}
    print("| Folder | Lines | Run |\n|---|---|---|")
    for folder in percent:
        print(f"| `{folder}` | {lines[folder]:,} | {percent[folder]:.1f}% |")
    print(f"| All | {lines.total():,} | {100 * covered.total() / lines.total():.1f}% |")

    short = [folder for folder in percent
             if folder.startswith(FOLDERS_WITH_A_FLOOR) and percent[folder] <= FLOOR_PERCENT]
    if short:
        print(f"not above {FLOOR_PERCENT}%: {' '.join(short)}", file=sys.stderr)
    return 1 if short else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
