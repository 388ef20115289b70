"""What the tests of the socket engines share."""

import os
import random
import signal
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from harness import ECHO_TCP_PORT, PATIENCE_S, Daemon, read_exactly, wait_until

Start = Callable[..., Daemon]


def noise(count: int, seed: int = 0) -> bytes:
    return random.Random(seed).randbytes(count)


def echo_client(daemon: Daemon) -> socket.socket:
    return daemon.lab.client.connect((daemon.lab.ipv4, ECHO_TCP_PORT))


def served_clients(daemon: Daemon, count: int) -> list[socket.socket]:
    clients = [echo_client(daemon) for _ in range(count)]
    for client in clients:
        assert_echoes(client)
    return clients


def assert_echoes(client: socket.socket, payload: bytes = b"hello") -> None:
    client.sendall(payload)
    assert read_exactly(client, len(payload)) == payload


def assert_streams(client: socket.socket, payload: bytes) -> None:
    """For more than the buffers between the two ends hold."""
    with ThreadPoolExecutor(1) as writer:
        writer.submit(client.sendall, payload)
        assert read_exactly(client, len(payload)) == payload


def send_until_stalled(client: socket.socket, payload: bytes) -> int:
    """Returns how much went before the peer took nothing for half a second."""
    sent = 0
    client.settimeout(0.5)
    try:
        while sent < len(payload):
            sent += client.send(payload[sent:sent + 65536])
    except TimeoutError:
        pass
    client.settimeout(PATIENCE_S)
    return sent


def await_count(daemon: Daemon, counter: str, at_least: int = 1) -> None:
    wait_until(lambda: daemon.stats()[counter] >= at_least, f"{counter} to reach {at_least}")


def assert_rests(daemon: Daemon) -> None:
    """A thread that spins is always runnable, however loaded the machine is."""
    def demand_ns() -> int:
        files = Path(f"/proc/{daemon.pid}/task").glob("*/schedstat")
        return sum(int(ns) for file in files for ns in file.read_text().split()[:2])

    def rests() -> bool:
        before = demand_ns()
        time.sleep(0.25)
        return demand_ns() - before < 25_000_000

    wait_until(rests, "yodeld to stop using the processor")


@contextmanager
def frozen(daemon: Daemon) -> Iterator[None]:
    """What is sent meanwhile reaches it all at once."""
    os.kill(daemon.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, daemon.pid, os.WSTOPPED)
    try:
        yield
    finally:
        os.kill(daemon.pid, signal.SIGCONT)
