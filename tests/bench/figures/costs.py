"""Loads that are judged by the server's CPU time and memory, as the kernel counts them."""

import ctypes
import re
import time
from dataclasses import dataclass
from pathlib import Path

from harness import PATIENCE_S

from . import subscribers
from .model import Effort, Metric, Reading, RunFailed, Server

REQUEST_CPU = Metric("µs of CPU a request")
IDLE_CPU = Metric("% of a core")
MEMBER_MEMORY, EMPTY_MEMORY = Metric("bytes a member"), Metric("MB with none")

# Opening and closing wrk's connections is counted too, so it runs long enough to dwarf that.
WRK_LENGTH = 3
REDIS_REQUESTS_A_SECOND = 400_000  # of each kind; redis-benchmark takes a count, not a time


def _cpu_ns(server: Server) -> int:
    """Of all its threads. /proc has this only in ticks of 10 ms."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(server.pid, ctypes.byref(clock)):
        raise RunFailed("the server has ended")
    return time.clock_gettime_ns(clock.value)


def _resident_bytes(server: Server) -> int:
    rollup = Path(f"/proc/{server.pid}/smaps_rollup").read_text().split()
    return int(rollup[rollup.index("Rss:") + 1]) * 1024


def _run_tool(server: Server, seconds: float, *command: str | int) -> tuple[str, float]:
    """Returns what it printed, and the µs of CPU that the server used meanwhile."""
    before_ns = _cpu_ns(server)
    tool = server.lab.client.run(*command, timeout_s=4 * seconds + PATIENCE_S)
    return tool.stdout + tool.stderr, (_cpu_ns(server) - before_ns) / 1000


def health_checks(server: Server, effort: Effort) -> Reading:
    host, port = server.address("http")
    seconds = max(1, round(effort.seconds * WRK_LENGTH))
    output, cpu_us = _run_tool(server, seconds, "wrk", "-t", 1, "-c", effort.crowd(4000), "-d",
                               seconds, "--timeout", 15, f"http://{host}:{port}/healthz")
    requests = re.search(r"([1-9]\d*) requests in", output)
    if not requests or "Socket errors" in output or "Non-2xx" in output:
        raise RunFailed(output)
    return Reading({REQUEST_CPU: cpu_us / int(requests[1])})


def gets_and_sets(server: Server, effort: Effort) -> Reading:
    host, port = server.address("resp")
    pipeline = 16
    each = pipeline * max(1, round(effort.seconds * REDIS_REQUESTS_A_SECOND / pipeline))
    output, cpu_us = _run_tool(server, effort.seconds, "redis-benchmark", "-h", host, "-p", port,
                               "-t", "get,set", "-P", pipeline, "-d", 64, "-n", each, "--csv")
    if '"SET"' not in output or '"GET"' not in output or "error" in output.lower():
        raise RunFailed(output)
    return Reading({REQUEST_CPU: cpu_us / (2 * each)})


def no_traffic(server: Server, effort: Effort) -> Reading:
    time.sleep(effort.seconds / 4)  # for what starting, or an earlier load, left to do
    before_ns, start_ns = _cpu_ns(server), time.monotonic_ns()
    time.sleep(effort.seconds)
    used_ns = _cpu_ns(server) - before_ns
    return Reading({IDLE_CPU: 100 * used_ns / (time.monotonic_ns() - start_ns)})


@dataclass(frozen=True)
class IdleMembers:
    service: str
    count: int
    over_tls: bool = False

    def __call__(self, server: Server, effort: Effort) -> Reading:
        members, with_none = effort.crowd(self.count), _resident_bytes(server)
        if self.over_tls:  # handshakes are slow, so a brief run shrinks this crowd twice
            members = effort.crowd(members)
        subscribers.add_idle(server, self.service, members, self.over_tls)
        return Reading({MEMBER_MEMORY: (_resident_bytes(server) - with_none) / members,
                        EMPTY_MEMORY: with_none / 1e6})
