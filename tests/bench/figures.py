"""Measures the figures of docs/performance.md, and prints them as Markdown. Run it as root.

The server has one core and the generator another. Each round runs every case once, so that a
change in the machine's speed falls on all of them alike.
"""

import argparse
import json
import os
import platform
import re
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))

from harness import (CHAT_PORT, ECHO_TCP_PORT, ECHO_UDP_PORT, MODES, PATIENCE_S,  # noqa: E402
                     Daemon, Lab, build, privilege, program, routed_lab, veth_lab)

Report = dict[str, Any]

SERVER_CPU, GENERATOR_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
LOSS_PERCENT = 1
# A tail needs more samples than a rate does.
LOSS_RUN_FACTOR = 5


@dataclass(frozen=True)
class Metric:
    unit: str
    read: Callable[[Report], float]


def latency(percentile: str) -> Metric:
    return Metric(f"{percentile}, µs", lambda report: report["latency_ns"][percentile] / 1000)


RATE = Metric("thousands a second", lambda report: report["received_per_second"] / 1000)


@dataclass(frozen=True)
class Case:
    title: str
    call: str  # of yodel-bench, with HOST for the server's address
    metrics: tuple[Metric, ...] = (RATE,)


UDP_ECHO, TCP_ECHO = f"echo udp://HOST:{ECHO_UDP_PORT}", f"echo tcp://HOST:{ECHO_TCP_PORT}"
UDP_CHAT, TCP_CHAT = f"fanout udp://HOST:{CHAT_PORT}", f"fanout tcp://HOST:{CHAT_PORT}"
ROUND_TRIP = (latency("p50"), latency("p99"))
TAIL = (*ROUND_TRIP, latency("p99.9"))

MODE_CASES = [
    Case("UDP echo, 8 flows, 16 in flight each", f"{UDP_ECHO} -c 8 -w 16"),
    Case("UDP round trip", UDP_ECHO, ROUND_TRIP),
    Case("Datagram fan-out to 100, window 64", f"{UDP_CHAT} -c 100 -w 64"),
    Case("TCP echo, 1 KiB, 600 connections", f"{TCP_ECHO} -c 600 -s 1K"),
    Case("TCP echo, 32 B, 1,000 in flight", f"{TCP_ECHO} -s 32 -w 1000"),
    Case("TCP round trip", TCP_ECHO, ROUND_TRIP),
    Case("Line fan-out to 1,000, window 64", f"{TCP_CHAT} -c 1000 -w 64"),
]
LOSS_CASES = [
    Case("TCP", f"{TCP_CHAT} -c 10 -r 1000", TAIL),
    Case("UDP with repair", f"{UDP_CHAT} -c 10 -r 1000", TAIL),
    Case("UDP with FEC", f"{UDP_CHAT} -c 10 -r 1000 --fec", TAIL),
]


def serve(lab: Lab, mode: str) -> Daemon:
    return Daemon(lab, mode, options={"server.cpus": SERVER_CPU})


def measure(lab: Lab, case: Case, seconds: float) -> Report:
    call = case.call.replace("HOST", lab.ipv4).split()
    run = lab.client.run("taskset", "--cpu-list", GENERATOR_CPU, program("yodel-bench"), *call,
                         "--duration", f"{round(seconds * 1000)}ms", "--timeout", "15s", "--spin",
                         "--json", check=False, timeout_s=seconds + 2 * PATIENCE_S)
    if run.returncode:
        print(f"{case.title}: this run does not count:\n{run.stdout}{run.stderr}", file=sys.stderr)
    return dict(json.loads(run.stdout))


def cell(reports: Sequence[Report], metric: Metric) -> str:
    """The median and the range of the runs that count."""
    values = [metric.read(report) for report in reports if report["ok"]]
    failed = len(reports) - len(values)
    if not values:
        return "failed"
    median = statistics.median(values)
    digits = 1 if median < 100 else 0
    return (f"{median:,.{digits}f} ({min(values):,.{digits}f}–{max(values):,.{digits}f})"
            + (f", {failed} failed" if failed else ""))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print()
    for row in headings, ["---"] * len(headings), *rows:
        print(f"| {' | '.join(row)} |", flush=True)


def compare_modes(modes: Sequence[str], rounds: int, seconds: float) -> list[Report]:
    reports: dict[tuple[Case, str], list[Report]] = defaultdict(list)
    for _ in range(rounds):
        for mode in modes:
            with veth_lab() as lab, serve(lab, mode) as daemon, daemon.proving_mode():
                for case in MODE_CASES:
                    reports[case, mode].append(measure(lab, case, seconds))
    print_table(["Work", "Unit", *modes],
                ([case.title, metric.unit, *(cell(reports[case, mode], metric) for mode in modes)]
                 for case in MODE_CASES for metric in case.metrics))
    return sum(reports.values(), [])


def compare_under_loss(rounds: int, seconds: float) -> list[Report]:
    reports: dict[Case, list[Report]] = defaultdict(list)
    dropped = Metric("Packets dropped, %", lambda report: report["dropped_percent"])
    with routed_lab() as lab, serve(lab, "uring"):
        for _ in range(rounds):
            for case in LOSS_CASES:
                lab.set_loss(LOSS_PERCENT)
                report = measure(lab, case, seconds * LOSS_RUN_FACTOR)
                counters = lab.router_counters()
                drops = counters["dropped_to_server"] + counters["dropped_to_client"]
                report["dropped_percent"] = 100 * drops / sum(counters.values())
                reports[case].append(report)
    metrics = (*TAIL, dropped)
    print_table([f"Delivery at {LOSS_PERCENT}% loss", *(metric.unit for metric in metrics)],
                ([case.title, *(cell(reports[case], metric) for metric in metrics)]
                 for case in LOSS_CASES))
    return sum(reports.values(), [])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="how many (5)")
    parser.add_argument("--seconds", type=float, default=2,
                        help=f"of each run (2); under loss, {LOSS_RUN_FACTOR} times as long")
    parser.add_argument("--modes", nargs="+", choices=MODES, help="all that this build has",
                        default=[mode for mode in MODES if mode != "dpdk" or build.has_dpdk()])
    parser.add_argument("--only", choices=["modes", "loss"], help="one of the two tables")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.seconds < 0.001:
        parser.error("--rounds is at least 1, and --seconds at least 0.001")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if not privilege.is_real_root():
        sys.exit("make bench needs root, to attach XDP inside its own network namespaces")
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{(models or [platform.machine()])[0]}, Linux {platform.release()}; server on CPU "
          f"{SERVER_CPU}, generator on CPU {GENERATOR_CPU}. "
          f"Median (least–most) of {arguments.rounds} rounds.")
    reports = []
    if arguments.only != "loss":
        reports += compare_modes(arguments.modes, arguments.rounds, arguments.seconds)
    if arguments.only != "modes":
        reports += compare_under_loss(arguments.rounds, arguments.seconds)
    return 0 if all(report["ok"] for report in reports) else 1


if __name__ == "__main__":
    sys.exit(main())
