"""Runs `yodelctl trace`, and stalls a worker from outside."""

import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .build import program
from .daemon import Daemon
from .waiting import wait_until

STALL_S = 0.3
STALL_NS = STALL_S * 1e9


def start_trace(daemon: Daemon, *words: str) -> subprocess.Popen[str]:
    """Returns once it is watching."""
    tracer = daemon.lab.server.spawn(
        program("yodelctl"), "-s", daemon.control, "trace", "--for", "100s", *words,
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert tracer.stderr
    greeting = tracer.stderr.readline()
    assert greeting.startswith("Tracing yodeld"), greeting
    return tracer


def interrupt(tracer: subprocess.Popen[str]) -> str:
    tracer.send_signal(signal.SIGINT)
    output, errors = tracer.communicate()
    assert tracer.returncode == 0, errors
    return output


def await_rest(daemon: Daemon, pid: int = 0) -> None:
    """A client may have its answer before the turn that sent it is over."""
    wait_until(lambda: state_of(daemon, worker_thread(daemon, pid)) == "S", "the worker to sleep")


@contextmanager
def tracing(daemon: Daemon, pid: int = 0) -> Iterator[dict[str, Any]]:
    """Fills in the report afterwards. `pid` is the daemon's, if it has a wrapper for a parent."""
    report: dict[str, Any] = {}
    tracer = start_trace(daemon, "--json")
    await_rest(daemon, pid)
    yield report
    await_rest(daemon, pid)
    report.update(json.loads(interrupt(tracer)))


def state_of(daemon: Daemon, thread: int) -> str:
    return daemon.lab.server.read_text(f"/proc/{thread}/stat").rpartition(")")[2].split()[0]


def worker_thread(daemon: Daemon, pid: int = 0) -> int:
    host, folder = daemon.lab.server, f"/proc/{pid or daemon.pid}/task"
    return next(int(thread) for thread in host.list_folder(folder)
                if host.read_text(f"{folder}/{thread}/comm") == "yodel-worker0\n")


def favour(daemon: Daemon, pid: int = 0) -> None:
    """Keeps the machine's other work out of the worker's way."""
    os.sched_setscheduler(worker_thread(daemon, pid), os.SCHED_FIFO, os.sched_param(1))


def echo_across_a_stop(daemon: Daemon, client: socket.socket, count: int, pid: int = 0,
                       stall_s: float = STALL_S) -> None:
    """Sends to a stopped daemon: one byte, and the rest just before it goes on."""
    thread = worker_thread(daemon, pid)
    daemon.lab.server.run("sh", "-c", f"kill -STOP {pid or daemon.pid}")
    try:
        wait_until(lambda: state_of(daemon, thread) == "T", "the worker to stop")
        client.send(b"x")
        time.sleep(stall_s)
        for _ in range(count - 1):
            client.send(b"x")
    finally:
        daemon.lab.server.run("sh", "-c", f"kill -CONT {pid or daemon.pid}")
    while count:
        count -= len(client.recv(count))


def assert_blames(report: dict[str, Any], part: str, *causes: str) -> None:
    assert report["verdict"]["part"] == part, report
    assert report["verdict"]["cause"] in causes, report
    assert report["tail"]["parts"][part]["share"] > 0.5, report
