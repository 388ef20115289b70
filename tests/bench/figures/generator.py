"""Loads that yodel-bench makes."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass

from harness import PATIENCE_S, program

from .model import Effort, Metric, Reading, RunFailed, Server

RATE = Metric("thousands a second")
DELIVERY_CPU = Metric("ns of CPU a delivery")
P50, P99, P999 = Metric("p50, µs"), Metric("p99, µs"), Metric("p99.9, µs")
LOST = Metric("messages lost, in all", sum)
DELIVERIES = Metric("deliveries")


@dataclass(frozen=True)
class Generator:
    """A call of yodel-bench, as a load."""
    workload: str
    scheme: str
    service: str
    options: str = ""
    connections: int = 1
    length: float = 1  # in ordinary runs: a tail needs more samples than a rate does
    room: str = "bench"
    spins: bool = True

    def start(self, server: Server, effort: Effort, seconds: float,
              wrapper: Sequence[str] = ()) -> subprocess.Popen[str]:
        host, port = server.address(self.service)
        return server.lab.client.spawn(
            *wrapper, program("yodel-bench"), self.workload, f"{self.scheme}://{host}:{port}",
            "--connections", effort.crowd(self.connections),
            "--room", self.room, "--duration", f"{round(seconds * 1000)}ms", "--timeout", "15s",
            "--server-pid", server.pid, "--json", *(["--spin"] if self.spins else []),
            *self.options.split(),
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def __call__(self, server: Server, effort: Effort) -> Reading:
        seconds = effort.seconds * self.length
        return finish(self.start(server, effort, seconds), seconds)


def _has_only_lost(output: str) -> bool:
    """What comes after it was given up for lost is counted as misordered too."""
    report = json.loads(output or "{}")
    return bool(report.get("lost") and report["received"] and not report["corrupt"]
                and report["misordered"] <= report["lost"])


def finish(generator: subprocess.Popen[str], seconds_left: float,
           may_lose: bool = False) -> Reading:
    """With `may_lose`, a loss is a figure and not a failure."""
    output, complaint = generator.communicate(timeout=seconds_left + 2 * PATIENCE_S)
    if generator.returncode and not (may_lose and not complaint and _has_only_lost(output)):
        raise RunFailed(complaint.strip() or output.strip())
    report = json.loads(output)
    if not report["received"]:
        raise RunFailed(f"nothing was sent: {output}")
    latency_ns = report["latency_ns"]
    return Reading({
        RATE: report["received_per_second"] / 1000,
        DELIVERIES: report["received"],
        LOST: report["lost"],
        DELIVERY_CPU: report["server"]["cpu_ns_per_delivery"],
        P50: latency_ns["p50"] / 1000,
        P99: latency_ns["p99"] / 1000,
        P999: latency_ns["p99.9"] / 1000,
    }, report["generator"]["was_the_limit"])
